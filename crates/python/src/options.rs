//! Keyword arguments, and the names that Python gives to Ferrolve's choices.

use std::str::FromStr;

use ferrolve::iterative::Preconditioning;
use ferrolve::sparse::Ordering;
use ferrolve::{Dtype, Error, Method, Precision, Refine, Result, Triangle};
use pyo3::prelude::*;
use pyo3::types::PyDict;

use crate::dlpack::Element;
use crate::exception::{Raised, invalid};

/// The keyword arguments of a call. `None` counts as absent.
pub type Keywords<'py> = Bound<'py, PyDict>;

/// An option that is named by a string.
pub trait Choice: Copy + 'static {
    const NAMES: &[(&str, Self)];
}

impl Choice for Precision {
    const NAMES: &[(&str, Self)] = &[("full", Self::Full), ("half", Self::Half)];
}

impl Choice for Refine {
    const NAMES: &[(&str, Self)] = &[("auto", Self::Auto), ("always", Self::Always), ("never", Self::Never)];
}

impl Choice for Method {
    const NAMES: &[(&str, Self)] = &[
        ("cholesky", Self::Cholesky),
        ("ldl", Self::Ldl),
        ("lu", Self::Lu),
        ("qr", Self::Qr),
        ("cg", Self::Cg),
        ("bicgstab", Self::Bicgstab),
        ("gmres", Self::Gmres),
    ];
}

impl Choice for Ordering {
    const NAMES: &[(&str, Self)] = &[
        ("natural", Self::Natural),
        ("rcm", Self::ReverseCuthillMcKee),
        ("amd", Self::Amd),
        ("nested-dissection", Self::NestedDissection),
    ];
}

impl Choice for Option<Preconditioning> {
    const NAMES: &[(&str, Self)] = &[
        ("none", None),
        ("jacobi", Some(Preconditioning::Jacobi)),
        ("ilu", Some(Preconditioning::Ilu)),
        ("ic", Some(Preconditioning::Ic)),
        ("amg", Some(Preconditioning::Multigrid)),
    ];
}

/// The choice that `name` stands for, as the value of `option`.
pub fn choice<C: Choice>(option: &str, name: &str) -> Result<C> {
    C::NAMES.iter().find(|entry| entry.0 == name).map(|entry| entry.1).ok_or_else(|| {
        let names: Vec<_> = C::NAMES.iter().map(|entry| entry.0).collect();
        invalid(format!("{option} cannot be {name:?}; use one of {}", names.join(", ")))
    })
}

pub fn dtype_named(name: &str) -> Result<Dtype> {
    match Element::named(name) {
        Some(Element::Scalar(dtype)) => Ok(dtype),
        _ => Err(invalid(format!("dtype cannot be {name}; use float32, float64, complex64 or complex128"))),
    }
}

/// Ferrolve's options of some kind, as they are being filled in from keywords.
pub struct Builder<'a, 'py, O> {
    keywords: Option<&'a Keywords<'py>>,
    pub options: O,
}

/// The value of a keyword, if it has one.
pub fn get<'py, V: FromPyObjectOwned<'py>>(
    keywords: Option<&Keywords<'py>>,
    name: &str,
) -> Raised<Option<V>> {
    let value = keywords.map(|keywords| keywords.get_item(name)).transpose()?.flatten();
    let extract = |value: Bound<'py, PyAny>| {
        value.extract::<V>().map_err(|why| invalid(format!("{name} cannot be {value:?}: {}", why.into())))
    };
    Ok(value.filter(|value| !value.is_none()).map(extract).transpose()?)
}

/// The value of a keyword that is true or false. NumPy's users also write 1 and 0, but a string is a mistake.
fn truth(keywords: Option<&Keywords<'_>>, name: &str) -> Raised<Option<bool>> {
    get(keywords, name).or_else(|refusal| match get::<u8>(keywords, name) {
        Ok(Some(number @ 0..=1)) => Ok(Some(number == 1)),
        _ => Err(refusal),
    })
}

pub fn is_set(keywords: Option<&Keywords<'_>>, name: &str) -> Raised<bool> {
    Ok(truth(keywords, name)?.unwrap_or(false))
}

impl<'a, 'py, O: Default> Builder<'a, 'py, O> {
    pub fn new(keywords: Option<&'a Keywords<'py>>) -> Self {
        Self { keywords, options: O::default() }
    }

    fn with<V>(self, value: Option<V>, set: impl FnOnce(O, V) -> O) -> Raised<Self> {
        let options = match value {
            Some(value) => set(self.options, value),
            None => self.options,
        };
        Ok(Self { options, ..self })
    }

    pub fn value<V: FromPyObjectOwned<'py>>(self, name: &str, set: impl FnOnce(O, V) -> O) -> Raised<Self> {
        let value = get(self.keywords, name)?;
        self.with(value, set)
    }

    pub fn switch(self, name: &str, set: impl FnOnce(O, bool) -> O) -> Raised<Self> {
        let value = truth(self.keywords, name)?;
        self.with(value, set)
    }

    pub fn flag(self, name: &str, set: impl FnOnce(O) -> O) -> Raised<Self> {
        self.switch(name, |options, is_set| if is_set { set(options) } else { options })
    }

    pub fn choice<C: Choice>(self, name: &str, set: impl FnOnce(O, C) -> O) -> Raised<Self> {
        let value = get::<String>(self.keywords, name)?.map(|value| choice(name, &value)).transpose()?;
        self.with(value, set)
    }

    /// For a choice whose names Ferrolve knows.
    pub fn parsed<C: FromStr<Err = Error>>(self, name: &str, set: impl FnOnce(O, C) -> O) -> Raised<Self> {
        let value = get::<String>(self.keywords, name)?.map(|value| value.parse()).transpose()?;
        self.with(value, set)
    }

    /// For the keyword `lower`.
    pub fn triangle(self, set: impl FnOnce(O, Triangle) -> O) -> Raised<Self> {
        self.switch("lower", |options, lower| {
            set(options, if lower { Triangle::Lower } else { Triangle::Upper })
        })
    }
}
