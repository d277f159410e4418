//! Calls of functions, with their number and kinds of arguments checked.

use std::ops::Range;

use super::{Parsed, Parser, Parsing};
use crate::{
    script::{
        Dialect, SyntaxError,
        functions::{Body, FUNCTIONS, Function, count_places},
        lexer::Token,
        syntax::{Call, Expr, kinds_of},
    },
    source::nearest,
};

/// An expression, and where it is written.
pub(super) type Placed = (Parsed, Range<usize>);

impl<'a> Parser<'a> {
    /// The token at hand is the opening bracket.
    #[inline(never)]
    pub(super) fn call(&mut self, name: &str, bytes: Range<usize>) -> Parsing {
        if self.dialect.queries().contains(&name) {
            return self.query(name);
        }
        let function = Function::find(name);
        let function = function.ok_or_else(|| unknown(name, bytes.clone(), self.dialect))?;
        let arguments = match function.body {
            Body::Each(_) => self.list_and_expression(function)?,
            _ => self.separated(Token::Close, "`,` or `)`")?,
        };
        self.finish_call(function, &arguments, bytes.start)
    }

    /// The expressions from the bracket at hand to `close`.
    pub(super) fn separated(
        &mut self,
        close: Token,
        what: &str,
    ) -> Result<Vec<Placed>, SyntaxError> {
        let mut items = Vec::new();
        self.advance()?;
        while self.token != close {
            items.push(self.placed()?);
            if self.token != close {
                self.expect(
                    Token::Comma,
                    what,
                    "put commas between the values, and close the bracket",
                )?;
            }
        }
        self.advance()?;
        Ok(items)
    }

    fn placed(&mut self) -> Result<Placed, SyntaxError> {
        let start = self.bytes.start;
        Ok((self.expression(0)?, start..self.taken_end))
    }

    /// `(list, x, expression)`, where `x` is no key and hides any of that name.
    fn list_and_expression(&mut self, function: &Function) -> Result<Vec<Placed>, SyntaxError> {
        let help = || format!("write `{function}`, where `x` is any name for the item");
        self.advance()?;
        let list = self.placed()?;
        self.expect(Token::Comma, "`,`", &help())?;
        match self.token {
            Token::Name(name, "") if !name.starts_with('@') => self.item_names.push(name),
            _ => return Err(self.unexpected("a name for the item", &help())),
        }
        self.advance()?;
        self.expect(Token::Comma, "`,`", &help())?;
        let expression = self.placed()?;
        self.item_names.pop();
        self.expect(Token::Close, "`)`", &help())?;
        Ok(vec![list, expression])
    }

    #[inline(never)]
    fn finish_call(
        &mut self,
        function: &'static Function,
        arguments: &[Placed],
        start: usize,
    ) -> Parsing {
        let (wanted, given) = (function.parameters.len(), arguments.len());
        let is_each = matches!(function.body, Body::Each(_));
        let is_format = matches!(function.body, Body::Format(_));
        let error = |bytes, message| SyntaxError {
            bytes,
            message,
            help: format!("`{function}`: {}", function.about),
        };
        if !(given == wanted || is_each || (is_format && given > wanted)) {
            let plural = if wanted == 1 { "" } else { "s" };
            let name = function.name;
            let message = format!("`{name}` takes {wanted} argument{plural}, not {given}");
            return Err(error(start..self.taken_end, message));
        }
        for (position, (argument, bytes)) in arguments.iter().enumerate() {
            let position = if is_each { position * 2 } else { position };
            let kinds = kinds_of(&self.exprs, argument.id);
            if !kinds.overlaps(function.takes(position)) {
                return Err(error(bytes.clone(), function.refuses(position, kinds)));
            }
        }
        if is_format && let Expr::Text(template) = &self.exprs[arguments[0].0.id as usize] {
            count_places(template, given - 1).map_err(|why| error(arguments[0].1.clone(), why))?;
        }
        let operands: Vec<_> = arguments.iter().map(|(argument, _)| *argument).collect();
        let call = Call {
            function,
            arguments: operands.iter().map(|operand| operand.id).collect(),
            text: self.excerpt(start),
        };
        self.push(Expr::Call(Box::new(call)), &operands)
    }

    fn query(&mut self, name: &str) -> Parsing {
        let help = format!("write `{name}('name')`");
        self.advance()?;
        let Token::Text(argument) = self.token else {
            return Err(self.unexpected("a string", &help));
        };
        self.advance()?;
        self.expect(Token::Close, "`)`", &help)?;
        let variable = (self.resolve)(&format!("{name}('{argument}')"));
        self.push(Expr::Variable(variable), &[])
    }
}

fn unknown(name: &str, bytes: Range<usize>, dialect: Dialect) -> SyntaxError {
    let names = FUNCTIONS.iter().map(|function| function.name);
    let elsewhere = match name {
        "not" | "NOT" => Some("!"),
        "and" | "AND" => Some("&&"),
        "or" | "OR" => Some("||"),
        "atan" => Some("atan2"),
        "size" | "length" | "count" => Some("len"),
        "push" | "push_back" => Some("append"),
        "sort" | "sorted" => Some("sort_by"),
        "str" | "to_string" => Some("format"),
        "dist" => Some("distance"),
        "power" => Some("pow"),
        _ => None,
    };
    let near = elsewhere.or_else(|| nearest(name, names.chain(dialect.queries().iter().copied())));
    SyntaxError {
        bytes,
        message: format!("there is no function `{name}`"),
        help: match near {
            Some(near) => format!("did you mean `{near}`?"),
            None => "`btx nodes --functions` lists them".into(),
        },
    }
}
