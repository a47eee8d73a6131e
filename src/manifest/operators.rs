//! The physics and the meshes that a selection of operators names.

use super::keys::{Problem, Selection, blame, or};
use super::ops::{Family, Op};
use super::values::numbers_or;
use crate::physics::{BuiltIn, Expression};
use crate::spec::{Shape, check_points_1d};

impl Selection {
    /// Those that are named, or else all that apply.
    pub fn ops(&self) -> Vec<Op> {
        let mut all = self.family.ops();
        all.retain(|&op| (op == Op::Operator(None)) == self.has("expression"));
        or(&self.lists.op, &all)
    }

    /// The shape that the operation takes from a basis, with its physics. Among all operations, elasticity is left out
    /// where the components do not suit it.
    pub fn field_of(
        &self,
        op: Op,
        mut shape: Shape,
    ) -> Result<Option<(Op, Shape, Option<Expression>)>, Problem> {
        let Op::Operator(physics) = op else { return Ok(Some((op, shape, None))) };
        if physics == Some(BuiltIn::Elasticity) && shape.num_comp != shape.dim {
            match (self.has("num_comp"), self.has("op")) {
                (false, _) => shape.num_comp = shape.dim,
                (true, false) => return Ok(None),
                (true, true) => {
                    let Shape { dim, num_comp, .. } = shape;
                    return Err(
                        self.problem("num_comp", &format!("is {num_comp}; elasticity in {dim}D has {dim}"))
                    );
                }
            }
        }
        let expression = match physics {
            Some(physics) => blame("num_comp", Expression::trace(&physics, shape.dim, shape.num_comp)),
            None => blame("expression", Expression::parse(&self.lists.expression, shape.dim, shape.num_comp)),
        };
        Ok(Some((op, shape, Some(expression?))))
    }

    /// By default, those of straight elements and of curved ones of the field's order.
    pub fn mesh_ps(&self, Shape { dim, p, .. }: Shape) -> Result<Vec<usize>, Problem> {
        if self.family != Family::Operator {
            return Ok(Vec::new());
        }
        let checked = |p| match p {
            ..2 => Err(self.problem(
                "mesh_p",
                &format!("is {p}; an element needs at least 2 nodes along each direction"),
            )),
            _ => blame("mesh_p", check_points_1d("the mesh's P", p, dim)).map(|()| p),
        };
        numbers_or(&self.lists.mesh_p, [2, p.max(3)]).map(checked).collect()
    }
}
