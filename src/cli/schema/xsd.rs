//! The known nodes as an XML Schema for files of format 4.

use std::fmt::{Display, Formatter, Result};

use crate::{
    engine::{Conditions, Kind, Manifest, Need, Origin, Registry},
    xml::escaped,
};

const ANY_ATTRIBUTE: &str = r#"<xs:anyAttribute processContents="skip"/>"#;

const FILE: &str = r#"  <xs:element name="root"><xs:complexType>
    <xs:choice minOccurs="0" maxOccurs="unbounded">
      <xs:element name="include"><xs:complexType>
        <xs:attribute name="path" use="required"/><xs:attribute name="ros_pkg"/>
      </xs:complexType></xs:element>
      <xs:element name="BehaviorTree"><xs:complexType>
        <xs:group ref="node"/><xs:attribute name="ID"/><xs:anyAttribute processContents="skip"/>
      </xs:complexType></xs:element>
      <xs:element name="TreeNodesModel"><xs:complexType><xs:sequence>
        <xs:any processContents="skip" minOccurs="0" maxOccurs="unbounded"/>
      </xs:sequence></xs:complexType></xs:element>
    </xs:choice>
    <xs:attribute name="BTCPP_format"/><xs:attribute name="main_tree_to_execute"/>
    <xs:anyAttribute processContents="skip"/>
  </xs:complexType></xs:element>"#;

pub(super) struct Xsd<'a>(pub &'a Registry);

impl Display for Xsd<'_> {
    fn fmt(&self, f: &mut Formatter<'_>) -> Result {
        writeln!(
            f,
            r#"<xs:schema xmlns:xs="http://www.w3.org/2001/XMLSchema">"#
        )?;
        writeln!(f, "{FILE}\n  <xs:attributeGroup name=\"common\">")?;
        for name in ["name", "_uses", "_description"]
            .iter()
            .chain(&Conditions::NAMES)
        {
            writeln!(f, r#"    <xs:attribute name="{name}"/>"#)?;
        }
        writeln!(
            f,
            "  </xs:attributeGroup>\n  <xs:group name=\"node\"><xs:choice>"
        )?;
        for kind in Kind::ALL {
            let tag = kind.name();
            let any = Manifest::new(tag, kind, Vec::new());
            let id = r#"<xs:attribute name="ID" use="required"/>"#;
            write_element(&any, &format!("{id}{ANY_ATTRIBUTE}"), f)?;
        }
        let manifests = self.0.types().into_iter().map(|found| &*found.manifest);
        for manifest in manifests.filter(|it| it.origin != Origin::Format3 && has_own_tag(it)) {
            write_element(manifest, &attributes(manifest), f)?;
        }
        writeln!(f, "  </xs:choice></xs:group>\n</xs:schema>")
    }
}

/// Any other is written as `<Action ID="...">`.
fn has_own_tag(manifest: &Manifest) -> bool {
    is_name(&manifest.id) && Kind::from_tag(&manifest.id).is_none()
}

fn is_name(name: &str) -> bool {
    name.starts_with(char::is_alphabetic)
        && name
            .chars()
            .all(|c| c.is_alphanumeric() || "_-.".contains(c))
}

fn documentation(text: &str) -> String {
    match escaped(&text.replace('\n', " ")) {
        text if text.is_empty() => text,
        text => {
            format!("<xs:annotation><xs:documentation>{text}</xs:documentation></xs:annotation>")
        }
    }
}

fn attributes(manifest: &Manifest) -> String {
    let mut text = String::new();
    for port in manifest
        .ports
        .iter()
        .filter(|it| is_name(&it.name) && it.name != "name")
    {
        let is_required = port.need == Need::AtLoad && port.default.is_none();
        let need = if is_required { "required" } else { "optional" };
        let (name, about) = (&port.name, documentation(&port.description));
        text +=
            &format!("\n      <xs:attribute name=\"{name}\" use=\"{need}\">{about}</xs:attribute>");
    }
    let is_open = manifest
        .ports
        .iter()
        .any(|it| it.is_family || !is_name(&it.name));
    text + if is_open { ANY_ATTRIBUTE } else { "" }
}

fn write_element(manifest: &Manifest, attributes: &str, f: &mut Formatter<'_>) -> Result {
    let (id, about) = (&manifest.id, documentation(&manifest.description));
    write!(f, r#"    <xs:element name="{id}">{about}<xs:complexType>"#)?;
    match manifest.usable_children.clone().into_inner() {
        (_, 0) => Ok(()),
        (fewest, usize::MAX) => write!(
            f,
            r#"<xs:group ref="node" minOccurs="{fewest}" maxOccurs="unbounded"/>"#
        ),
        (fewest, most) => write!(
            f,
            r#"<xs:group ref="node" minOccurs="{fewest}" maxOccurs="{most}"/>"#
        ),
    }?;
    writeln!(
        f,
        r#"<xs:attributeGroup ref="common"/>{attributes}</xs:complexType></xs:element>"#
    )
}
