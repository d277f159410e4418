//! PipelineSequence.

use crate::{Control, Cx, Node, State, Status, Tick, extend::NodeType, nav2::Robot, state};

pub fn node_type(_: &Robot) -> NodeType {
    NodeType::control("PipelineSequence", |()| Pipeline::default())
        .described("A Sequence that keeps ticking its earlier children while a later one runs.")
}

#[derive(Default)]
struct Pipeline {
    /// The furthest child that has been RUNNING.
    furthest: usize,
}

impl Control for Pipeline {
    state! { saved: furthest; }

    fn tick(&mut self, _: State, children: &mut [Node], cx: &mut Cx) -> Tick {
        let mut result = Status::Skipped;
        for (index, child) in children.iter_mut().enumerate() {
            match child.tick(cx)? {
                Status::Running if index >= self.furthest => {
                    self.furthest = index;
                    return Ok(Status::Running);
                }
                Status::Running | Status::Success => result = Status::Success,
                Status::Skipped => {}
                Status::Failure => {
                    result = Status::Failure;
                    break;
                }
            }
        }
        self.rewind();
        Node::reset_all(children, cx)?;
        Ok(result)
    }

    fn rewind(&mut self) {
        self.furthest = 0;
    }
}

#[cfg(test)]
mod tests {
    use crate::nav2::testing::Rig;

    fn pipeline(a: &str, b: &str) -> Rig {
        Rig::new(&format!(
            r#"<PipelineSequence><a gives="{a}"/><b gives="{b}"/></PipelineSequence>"#
        ))
    }

    #[test]
    fn an_earlier_child_runs_again_without_holding_up_a_later_one() {
        assert_eq!(pipeline("RSR", "RRS").ticks(5), "a|ab|ab|abA SUCCESS|a");
    }

    #[test]
    fn a_failure_halts_the_others_and_starts_over() {
        assert_eq!(pipeline("SFR", "R").ticks(3), "ab|aB FAILURE|a");
    }

    #[test]
    fn it_is_skipped_only_if_all_children_are() {
        assert_eq!(pipeline("K", "KS").ticks(2), "ab SKIPPED|ab SUCCESS");
    }
}
