//! Which hulls hold a point: the tree of a mesh, with hulls for elements.

use fearless_simd::Level;

use super::element::{Element, Frame};
use super::tree::{Node, Tree};
use super::walk::Margin;
use crate::cpu::Threads;
use crate::math::algebra::{Vector, each, is_finite, largest, plus_times, times};
use crate::spec::{Hull, Search};

pub(crate) struct Directory {
    tree: Tree<3>,
    rounding: f64,
    level: Level,
}

impl Directory {
    pub fn new(hulls: impl Iterator<Item = Hull>, search: Search) -> Self {
        // A hull's middle is rounded too.
        let rounding = 2.0 * search.coordinate_rounding;
        Self {
            tree: Tree::new(Threads(1), hulls.map(as_element).collect(), &search, 0.0),
            rounding,
            level: Level::new(),
        }
    }

    pub fn for_each_hull(&self, x: Vector<3>, mut visit: impl FnMut(usize)) {
        let rounding = self.rounding * largest(x);
        let margin = Margin::Wide { distance: 0.0, always: rounding };
        if is_finite(x) {
            self.tree.walk_near(self.level, x, margin, &mut |hull| {
                if self.tree.elements[hull as usize].may_be_within(rounding, x) {
                    visit(hull as usize);
                }
                margin
            });
        }
    }
}

fn as_element(Hull { origin, axes, low, high }: Hull) -> Element<3> {
    const D: usize = 3;
    let frame = Frame { origin, axes: each!(|k| axes[k].map(|entry| entry * 2.0 / (high[k] - low[k]))) };
    let size = 2.0 / frame.rates().into_iter().fold(f64::MAX, f64::min);
    let mut element = Element { frame, size, half: [1.001; D], ..Element::EMPTY };
    let middle = each!(|k| (high[k] + low[k]) / (high[k] - low[k]));
    element.frame.origin = plus_times(origin, 1.0, times(&element.edges(), middle));
    element
}

impl<const D: usize> Tree<D> {
    pub(super) fn hulls(&self, nodes: std::ops::Range<usize>) -> Vec<Hull> {
        let of_node = |node: &Node<D>| {
            let frame = [&node.frame.origin, node.frame.axes.as_flattened()].concat();
            Hull::of_children(
                D,
                &frame,
                &[node.low.as_flattened(), node.high.as_flattened(), &node.reach].concat(),
            )
        };
        self.nodes[nodes].iter().flat_map(of_node).collect()
    }
}
