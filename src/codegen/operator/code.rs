//! Tracing the work at a point, as `operator/program.cu` prints it.

use serde::Serialize;

use crate::math::algebra::{each, with_dim};
use crate::physics::{
    Array, CornerMap, DiagonalTerm, Expression, Factors, GeometryForm, Inputs, Pointwise, Program, Site,
    Symbol, integrate, store_factors,
};
use crate::spec::Precision;

const AT_POINTS: [Array; 3] = [Array::Geometry, Array::Place, Array::Data];

#[derive(Serialize, Default)]
pub(in crate::codegen) struct Code {
    /// The function's parameters.
    inputs: Vec<&'static str>,
    statements: Vec<Line>,
    outputs: Vec<Operand>,
}

#[derive(Serialize)]
struct Line {
    /// An operator, or the name of a function.
    op: &'static str,
    is_call: bool,
    args: Vec<Operand>,
}

#[derive(Serialize)]
#[serde(untagged)]
enum Operand {
    Input {
        array: &'static str,
        index: usize,
    },
    Result {
        result: usize,
    },
    Literal {
        literal: String,
    },
    /// As an `f32`, since C has no literal for it.
    NotFinite {
        bits: i32,
    },
}

impl Code {
    /// From the field to the terms.
    pub fn of_apply(expression: &Expression, form: GeometryForm) -> Self {
        Self::at_point(expression, form, Array::Field, |pointwise, site| {
            let mut field = Array::Field.symbols(expression.num_comp() * (1 + expression.dim()));
            let mut terms = field.clone();
            with_dim!(expression.dim(), D => pointwise.apply::<D>(site, &mut field, &mut terms));
            terms
        })
    }

    /// From the selector of a component to the coefficients of its diagonal.
    pub fn of_diagonal(expression: &Expression, form: GeometryForm) -> Self {
        Self::at_point(expression, form, Array::Selector, |pointwise, site| {
            let (pairs, at_once) =
                (DiagonalTerm::all_pairs(expression), DiagonalTerm::comps_at_once(expression));
            let mut selector = Array::Selector.symbols(expression.num_comp());
            if at_once == selector.len() {
                selector.fill(Symbol::from(1.0));
            }
            let mut scratch = vec![Symbol::ZERO; 2 * selector.len() * (1 + expression.dim())];
            let mut coefficients = vec![Symbol::ZERO; at_once * pairs.len()];
            with_dim!(expression.dim(), D => pointwise.diagonal::<D>(site, &selector, &pairs, &mut scratch, &mut coefficients));
            coefficients
        })
    }

    /// From the Jacobian, as `[dir][coordinate]`, to its determinant and then the factors.
    pub fn of_factors(dim: usize, factors: Factors) -> Self {
        Self::trace(&[Array::Geometry, Array::Place], || {
            let mut outputs = vec![Symbol::ZERO; 1 + factors.len(dim)];
            outputs[0] = with_dim!(dim, D => {
                let jacobian: [[_; D]; D] = each!(|row| each!(|dir| Symbol::Input(Array::Geometry, dir * D + row)));
                store_factors(factors, &jacobian, Symbol::Input(Array::Place, D), &mut outputs[1..])
            });
            outputs
        })
    }

    /// From the corners and then a node, to the form that the node needs and then the corners' modes. The place ends with
    /// the corners' own.
    pub fn of_survey(dim: usize, precision: Precision) -> Self {
        Self::trace(&[Array::Geometry, Array::Place], || {
            let (coordinates, place) =
                (Array::Geometry.symbols((1 << dim) + 1), Array::Place.symbols(dim + 1));
            let (corners, node) = coordinates.split_at(1 << dim);
            with_dim!(dim, D => {
                let map = CornerMap::<_, D>::new(corners, place[D], precision.geometry_tolerance());
                let modes = GeometryForm::Trilinear.modes(D).iter().map(|&mode| map.coefficients[mode]);
                [map.form_for(node[0], &place)].into_iter().chain(modes).collect()
            })
        })
    }

    fn at_point(
        expression: &Expression,
        form: GeometryForm,
        first: Array,
        compute: impl FnOnce(&Pointwise<Symbol>, &Site<Symbol>) -> Vec<Symbol>,
    ) -> Self {
        let dim = expression.dim();
        let integrand =
            |inputs: Inputs<Symbol>, terms: &mut [Symbol]| _ = integrate(expression, dim, inputs, terms);
        let site = Site {
            geometry: &Array::Geometry.symbols(form.len(expression.traits().factors, dim)),
            place: &Array::Place.symbols(dim + 1),
            data: &Array::Data.symbols(expression.num_data()),
            params: &Array::Param.symbols(expression.num_params()),
        };
        let inputs = [&[first][..], &AT_POINTS, &[Array::Param]].concat();
        Self::trace(&inputs, || compute(&Pointwise { expression, form, integrand: &integrand }, &site))
    }

    fn trace(inputs: &[Array], compute: impl FnOnce() -> Vec<Symbol>) -> Self {
        let Program { statements, outputs } = Program::trace(compute);
        let lines = statements.iter().map(|statement| Line {
            op: statement.op.cuda(),
            is_call: statement.op.cuda().starts_with(char::is_alphabetic),
            args: statement.args().iter().map(Operand::new).collect(),
        });
        Self {
            inputs: inputs.iter().copied().map(name).collect(),
            statements: lines.collect(),
            outputs: outputs.iter().map(Operand::new).collect(),
        }
    }
}

impl Operand {
    fn new(symbol: &Symbol) -> Self {
        match *symbol {
            Symbol::Input(array, index) => Self::Input { array: name(array), index },
            Symbol::Result(result) => Self::Result { result },
            Symbol::Constant(bits) => match f64::from_bits(bits) {
                value if value.is_finite() => Self::Literal { literal: format!("{value:?}") },
                value => Self::NotFinite { bits: (value as f32).to_bits().cast_signed() },
            },
        }
    }
}

fn name(array: Array) -> &'static str {
    match array {
        Array::Field => "r_field",
        Array::Data => "r_data",
        Array::Param => "params",
        Array::Geometry => "r_geometry",
        Array::Place => "r_place",
        Array::Selector => "r_selector",
    }
}
