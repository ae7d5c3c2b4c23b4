//! From a type that is named at run time to code that is generic over it.

/// Evaluates the body with `$T` standing for the scalar type of a `Dtype`. It returns an error for any other.
macro_rules! with_scalar {
    ($dtype:expr, $T:ident => $body:expr) => {
        $crate::scalar::with_scalar!(@each $dtype, $T, $body, F32 f32, F64 f64, C32 ferrolve::c32, C64 ferrolve::c64)
    };
    (@each $dtype:expr, $T:ident, $body:expr, $($name:ident $type:ty),+) => {
        match $dtype {
            $(ferrolve::Dtype::$name => {
                type $T = $type;
                $body
            })+
            other => return Err($crate::exception::invalid(format!("{other} is not supported")).into()),
        }
    };
}
pub(crate) use with_scalar;
