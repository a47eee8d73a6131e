//! Bad items in arrays, which kernels record since they cannot return an error.

use serde::Serialize;

use crate::error::Error;

/// Earlier kinds are reported first, since they may cause the later ones.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "UPPERCASE")]
pub(crate) enum FaultKind {
    Node,
    Element,
    Offset,
    Count,
    Position,
    Jacobian,
    Level,
    Index,
    Inverted,
}

impl FaultKind {
    pub const ALL: [Self; 9] = [
        Self::Node,
        Self::Element,
        Self::Offset,
        Self::Count,
        Self::Position,
        Self::Jacobian,
        Self::Level,
        Self::Index,
        Self::Inverted,
    ];
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Fault {
    pub kind: FaultKind,
    pub index: usize,
}

impl Fault {
    /// Reads the word that `common/fault.cu` writes.
    pub fn from_word(word: u64) -> Option<Self> {
        const INDEX_BITS: u32 = 56;
        let kind = *FaultKind::ALL.get((!word >> INDEX_BITS) as usize)?;
        Some(Self { kind, index: (!word % (1 << INDEX_BITS)) as usize })
    }

    /// `context` gives the sizes that the item was held against, or says that the call is long past.
    pub fn error(self, context: &str) -> Error {
        let index = self.index;
        let problem = match self.kind {
            FaultKind::Node => format!("element {index} has a node whose coordinates are not finite"),
            FaultKind::Element => format!("elements[{index}] is past the mesh"),
            FaultKind::Offset => {
                format!(
                    "offsets[{index}] is out of place: they must ascend from the first point to just past the last"
                )
            }
            FaultKind::Count => format!("counts[{index}] is negative, or more than an element has room for"),
            FaultKind::Position => {
                format!("the point at index {index} has a coordinate or weight that is not finite")
            }
            FaultKind::Jacobian => {
                format!("the Jacobian vanishes or is not finite at the point at index {index}")
            }
            FaultKind::Level => {
                format!("the target at index {index} has a level past the column, or a ξ that is not finite")
            }
            FaultKind::Index => format!("offsets[{index}] is not the number of a node"),
            FaultKind::Inverted => format!(
                "element {index} is inverted or degenerate: at a quadrature point, its Jacobian determinant is negative, \
                 zero or past the range of the scalar type"
            ),
        };
        Error::InvalidArgument(format!("{problem} ({context})"))
    }
}

/// The first fault that a CPU kernel meets, in the order in which a GPU reports them.
#[derive(Default)]
pub(crate) struct Faults(pub Option<Fault>);

impl Faults {
    /// `context` is as for [`Fault::error`].
    pub fn check(&self, context: &str) -> Result<(), Error> {
        self.0.map_or(Ok(()), |fault| Err(fault.error(context)))
    }

    pub fn include(&mut self, others: Self) {
        others.0.into_iter().for_each(|fault| self.report(fault.kind, fault.index));
    }

    pub fn report(&mut self, kind: FaultKind, index: usize) {
        let fault = Fault { kind, index };
        self.0 = Some(self.0.map_or(fault, |first| first.min(fault)));
    }
}
