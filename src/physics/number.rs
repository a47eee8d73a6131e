//! The numbers that physics is written in, and the operations that they have.

use std::iter::Sum;
use std::ops::{Add, AddAssign, BitAnd, BitOr, Div, DivAssign, Mul, MulAssign, Neg, Not, Sub, SubAssign};

use crate::math::algebra::Arithmetic;

/// Each row has an operation's name in manifests, its operator or function in CUDA, and its value.
macro_rules! operations {
    ($($op:ident $name:literal $cuda:literal |$($arg:ident),+| $value:expr;)+) => {
        #[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
        pub enum Op {
            $($op),+
        }

        impl Op {
            pub(super) const ALL: &[Self] = &[$(Self::$op),+];

            pub(super) fn name(self) -> &'static str {
                match self {
                    $(Self::$op => $name),+
                }
            }

            pub(crate) fn cuda(self) -> &'static str {
                match self {
                    $(Self::$op => $cuda),+
                }
            }

            pub(crate) fn arity(self) -> usize {
                match self {
                    $(Self::$op => [$(stringify!($arg)),+].len()),+
                }
            }
        }

        impl Operate for f64 {
            #[inline(always)]
            fn operate(op: Op, args: [f64; 3]) -> f64 {
                match (op, args) {
                    $((Op::$op, [$($arg,)+ ..]) => $value),+
                }
            }
        }
    };
}

operations! {
    Add "add" "+" |a, b| a + b;
    Sub "sub" "-" |a, b| a - b;
    Mul "mul" "*" |a, b| a * b;
    Div "div" "/" |a, b| a / b;
    Neg "neg" "-" |a| -a;
    Abs "abs" "fabs" |a| a.abs();
    Min "min" "fmin" |a, b| a.min(b);
    Max "max" "fmax" |a, b| a.max(b);
    Floor "floor" "floor" |a| a.floor();
    Sqrt "sqrt" "sqrt" |a| a.sqrt();
    Cbrt "cbrt" "cbrt" |a| a.cbrt();
    Pow "powf" "pow" |a, b| a.powf(b);
    Exp "exp" "exp" |a| a.exp();
    ExpM1 "exp_m1" "expm1" |a| a.exp_m1();
    Ln "ln" "log" |a| a.ln();
    Ln1p "ln_1p" "log1p" |a| a.ln_1p();
    Sin "sin" "sin" |a| a.sin();
    Cos "cos" "cos" |a| a.cos();
    Tan "tan" "tan" |a| a.tan();
    Asin "asin" "asin" |a| a.asin();
    Acos "acos" "acos" |a| a.acos();
    Atan "atan" "atan" |a| a.atan();
    Atan2 "atan2" "atan2" |a, b| a.atan2(b);
    Sinh "sinh" "sinh" |a| a.sinh();
    Cosh "cosh" "cosh" |a| a.cosh();
    Tanh "tanh" "tanh" |a| a.tanh();
    Less "lt" "<" |a, b| if a < b { 1.0 } else { 0.0 };
    AtMost "le" "<=" |a, b| if a <= b { 1.0 } else { 0.0 };
    Select "select" "choose" |holds, a, b| if holds != 0.0 { a } else { b };
    NormalRecip "normal_recip" "normal_recip" |a| 1.0 / a;
}

/// What a kind of number must provide. Other crates cannot name it, which seals [`Number`].
pub trait Operate: Copy {
    /// Arguments past the operation's own are ignored.
    fn operate(op: Op, args: [Self; 3]) -> Self;

    /// SIMD lanes fuse this, as a GPU's compiler does.
    #[inline(always)]
    fn add_product(sum: Self, a: Self, b: Self) -> Self {
        Self::operate(Op::Add, [sum, Self::operate(Op::Mul, [a, b, a]), sum])
    }

    #[inline(always)]
    fn subtract_product(sum: Self, a: Self, b: Self) -> Self {
        Self::operate(Op::Sub, [sum, Self::operate(Op::Mul, [a, b, a]), sum])
    }
}

macro_rules! functions {
    ($($method:ident $op:ident($($other:ident)?),)+) => {
        $(
            #[doc = concat!("As [`f64::", stringify!($method), "`].")]
            #[inline(always)]
            fn $method(self $(, $other: impl Into<Self>)?) -> Self {
                Self::operate(Op::$op, [self, [$($other.into(),)? self][0], self])
            }
        )+
    };
}

/// A number in [`Physics`](crate::Physics): SIMD lanes on the CPU, and a symbol while the GPU's kernel is traced.
///
/// A constant is `N::from(2.0)`, or a plain `f64` to the right of an operator. There is no `if` on a number; a
/// comparison gives a [`Condition`]. `f64` is a number too, so that helper functions can be tested by themselves.
pub trait Number:
    Operate
    + From<f64>
    + Add<Output = Self>
    + Sub<Output = Self>
    + Mul<Output = Self>
    + Div<Output = Self>
    + Neg<Output = Self>
    + Add<f64, Output = Self>
    + Sub<f64, Output = Self>
    + Mul<f64, Output = Self>
    + Div<f64, Output = Self>
    + AddAssign
    + SubAssign
    + MulAssign
    + DivAssign
    + Sum
{
    functions! {
        abs Abs(), min Min(other), max Max(other), floor Floor(), sqrt Sqrt(), cbrt Cbrt(), powf Pow(exponent),
        exp Exp(), exp_m1 ExpM1(), ln Ln(), ln_1p Ln1p(), sin Sin(), cos Cos(), tan Tan(), asin Asin(), acos Acos(),
        atan Atan(), atan2 Atan2(other), sinh Sinh(), cosh Cosh(), tanh Tanh(),
    }

    /// 1 / self.
    #[inline(always)]
    fn recip(self) -> Self {
        Self::from(1.0) / self
    }

    /// A whole power, by multiplications.
    #[inline(always)]
    fn powi(self, exponent: i32) -> Self {
        let (mut power, mut square, mut bits) = (Self::from(1.0), self, exponent.unsigned_abs());
        while bits > 0 {
            if bits % 2 == 1 {
                power *= square;
            }
            (square, bits) = (square * square, bits / 2);
        }
        if exponent < 0 { power.recip() } else { power }
    }

    /// self < other.
    #[inline(always)]
    fn lt(self, other: impl Into<Self>) -> Condition<Self> {
        Condition(Self::operate(Op::Less, [self, other.into(), self]))
    }

    /// self ≤ other.
    #[inline(always)]
    fn le(self, other: impl Into<Self>) -> Condition<Self> {
        Condition(Self::operate(Op::AtMost, [self, other.into(), self]))
    }

    /// self > other.
    #[inline(always)]
    fn gt(self, other: impl Into<Self>) -> Condition<Self> {
        Number::lt(other.into(), self)
    }

    /// self ≥ other.
    #[inline(always)]
    fn ge(self, other: impl Into<Self>) -> Condition<Self> {
        Number::le(other.into(), self)
    }
}

impl Number for f64 {}

impl<N: Number> Arithmetic<Op> for N {
    #[inline(always)]
    fn plus_product(self, a: Self, b: Self) -> Self {
        N::add_product(self, a, b)
    }

    #[inline(always)]
    fn minus_product(self, a: Self, b: Self) -> Self {
        N::subtract_product(self, a, b)
    }
}

/// The result of comparing [`Number`]s. Conditions combine with `&`, `|` and `!`.
#[derive(Debug, Clone, Copy)]
pub struct Condition<N>(
    /// 1 where it holds, else 0.
    N,
);

impl<N: Number> Condition<N> {
    /// One number where it holds, and the other elsewhere. Both are computed, but a NaN in the one that is passed over
    /// does no harm.
    #[inline(always)]
    pub fn select(self, if_true: impl Into<N>, if_false: impl Into<N>) -> N {
        N::operate(Op::Select, [self.0, if_true.into(), if_false.into()])
    }
}

impl<N: Number> BitAnd for Condition<N> {
    type Output = Self;

    #[inline(always)]
    fn bitand(self, other: Self) -> Self {
        Self(self.select(other.0, 0.0))
    }
}

impl<N: Number> BitOr for Condition<N> {
    type Output = Self;

    #[inline(always)]
    fn bitor(self, other: Self) -> Self {
        Self(self.select(1.0, other.0))
    }
}

impl<N: Number> Not for Condition<N> {
    type Output = Self;

    #[inline(always)]
    fn not(self) -> Self {
        Self(self.select(0.0, 1.0))
    }
}

/// Makes a [`Number`] of a type that has [`Operate`] and `From<f64>`. Its generic parameters come first.
macro_rules! impl_number {
    ([$($generics:tt)*] $type:ty) => {
        impl_number!([$($generics)*] $type: Add add AddAssign add_assign);
        impl_number!([$($generics)*] $type: Sub sub SubAssign sub_assign);
        impl_number!([$($generics)*] $type: Mul mul MulAssign mul_assign);
        impl_number!([$($generics)*] $type: Div div DivAssign div_assign);

        impl<$($generics)*> std::ops::Neg for $type {
            type Output = Self;

            #[inline(always)]
            fn neg(self) -> Self {
                Self::operate(Op::Neg, [self; 3])
            }
        }

        impl<$($generics)*> std::iter::Sum for $type {
            #[inline(always)]
            fn sum<I: Iterator<Item = Self>>(terms: I) -> Self {
                terms.reduce(|sum, term| sum + term).unwrap_or(0.0.into())
            }
        }

        impl<$($generics)*> $crate::physics::Number for $type {}
    };
    ([$($generics:tt)*] $type:ty: $op:ident $method:ident $assign:ident $assign_method:ident) => {
        impl<Other: Into<Self>, $($generics)*> std::ops::$op<Other> for $type {
            type Output = Self;

            #[inline(always)]
            fn $method(self, other: Other) -> Self {
                Self::operate(Op::$op, [self, other.into(), self])
            }
        }

        impl<$($generics)*> std::ops::$assign for $type {
            #[inline(always)]
            fn $assign_method(&mut self, other: Self) {
                *self = std::ops::$op::$method(*self, other);
            }
        }
    };
}
pub(crate) use impl_number;
