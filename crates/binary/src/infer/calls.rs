//! Which of the values at a call are its arguments.

use weakspot_values::library::Behaviour;

use super::Signatures;
use crate::catalog::Target;
use crate::graph::{CallSite, Graph, Id, Node};
use crate::library::{self, Passed, Routine};

/// A value, if the graph has it, and how many of its bits the callee reads.
#[derive(Clone, Copy)]
pub(crate) struct Argument {
    pub value: Option<Id>,
    pub bits: u8,
}

impl Signatures<'_> {
    pub fn target(&self, graph: &Graph, call: &CallSite) -> Option<Target> {
        self.catalog.target(graph.constant(call.target)?)
    }

    /// In the order of the callee's parameters.
    pub fn arguments(&self, graph: &Graph, call: &CallSite) -> Vec<Argument> {
        let cpu = self.catalog.image.cpu;
        let first = cpu.convention.private_arguments.len();
        let at = |position: usize, bits| Argument { value: call.values.get(position).copied(), bits };
        let words = |count: usize| (first..first + count).map(|it| at(it, cpu.bits)).collect();
        match self.target(graph, call) {
            Some(Target::Function(callee)) => {
                let signature = &self.all[callee];
                let positions =
                    self.positions(callee, if signature.variadic { call.prepared.into() } else { 0 });
                let unread = if signature.variadic { cpu.bits } else { 0 };
                positions
                    .map(|it| {
                        at(it, signature.parameters.get(it).copied().filter(|&it| it > 0).unwrap_or(unread))
                    })
                    .collect()
            }
            Some(Target::Routine(Routine::Arithmetic(_))) => words(2),
            Some(Target::Routine(Routine::Named { order, behaviour: Some(behaviour), .. })) => {
                let fixed = (0..behaviour.arity).map(|it| at(first + library::position(order, it), cpu.bits));
                let mut arguments: Vec<_> = fixed.collect();
                let next = library::position(order, behaviour.arity);
                let more = self.formatted(graph, call, behaviour, &arguments, next);
                arguments.extend(more.into_iter().map(|(position, bits)| match position {
                    Some(position) => at(first + position, bits),
                    None => Argument { value: None, bits },
                }));
                arguments
            }
            _ => words(call.prepared.into()),
        }
    }

    /// The position and width of each argument that a format takes, from position `next` on.
    fn formatted(
        &self,
        graph: &Graph,
        call: &CallSite,
        behaviour: &Behaviour,
        fixed: &[Argument],
        mut next: usize,
    ) -> Vec<(Option<usize>, u8)> {
        let (image, cpu) = (&self.catalog.image, self.catalog.image.cpu);
        let Some(format) =
            behaviour.format.filter(|_| !behaviour.va_list).and_then(|it| fixed[it.index()].value)
        else {
            return Vec::new();
        };
        let Some(text) = graph.constant(format).and_then(|it| image.text(it)) else {
            // A choice of formats, or a translated one, has arguments. Another is taken to have none.
            let chosen = matches!(graph.node(format), Node::Phi(_) | Node::Result { .. });
            return (next..usize::from(call.prepared))
                .filter(|_| chosen)
                .map(|it| (Some(it), cpu.bits))
                .collect();
        };
        let place = |passed| {
            let paired = cpu.bits == 32 && matches!(passed, Passed::Double | Passed::LongLong);
            if passed == Passed::Double && cpu.convention.floats_apart {
                return (None, cpu.bits);
            }
            next = next.next_multiple_of(if paired && cpu.convention.aligned_pairs { 2 } else { 1 });
            let position = Some(next).filter(|_| !paired);
            next += 1 + usize::from(paired);
            (position, if passed == Passed::Int { 32 } else { cpu.bits })
        };
        library::format_arguments(text, behaviour.scans.is_some()).into_iter().map(place).collect()
    }
}
