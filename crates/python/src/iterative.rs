//! CG, BiCGStab and GMRES, on Ferrolve's operators and preconditioners or on Python's own.

use ferrolve::iterative::{self, IterativeOptions, LinearOperator, Preconditioner, Preconditioning};
use ferrolve::{Device, Error, ErrorKind, MatrixMut, MatrixRef, Method, Operator, Result, Scalar};
use pyo3::prelude::*;

use crate::array::Array;
use crate::exception::{Raised, invalid};
use crate::handle::Handle;
use crate::operand::Operand;
use crate::options::{Keywords, choice, dtype_named, get};
use crate::place::Place;
use crate::scalar::with_scalar;
use crate::value::{Kept, Value, tuple, unknown};
use crate::watch::Watch;

#[pyfunction]
pub fn preconditioner(py: Python<'_>, a: &Handle, dtype: &str, kind: &str) -> Raised {
    let kind: Option<Preconditioning> = choice("the preconditioner", kind)?;
    let (kind, dtype) =
        (kind.ok_or_else(|| invalid("for no preconditioner, pass None"))?, dtype_named(dtype)?);
    a.home.run(py, &[], &mut |_| {
        with_scalar!(dtype, T => {
            let a = a.downcast::<Operator<T>>().ok_or_else(|| unknown("a preconditioner"))?;
            Preconditioner::new(kind, a).map(Value::kept)
        })
    })
}

impl<T: Scalar> Kept for Preconditioner<T> {
    fn query(&self, name: &str) -> Result<Value> {
        if name == "report" { Ok(self.report().into()) } else { Err(unknown(name)) }
    }

    fn write(&self, x: Operand<'_>, y: Operand<'_>) -> Result<()> {
        LinearOperator::apply(self, x.view()?, y.view_mut()?)
    }
}

/// A matrix or a preconditioner, as the package passes it.
#[derive(FromPyObject)]
pub enum Given<'py> {
    Ours(PyRef<'py, Handle>),
    Theirs(Py<PyAny>),
}

/// The same, without the GIL.
#[derive(Clone, Copy)]
enum Map<'a> {
    Ours(&'a Handle),
    Theirs(&'a Py<PyAny>),
}

impl Given<'_> {
    fn map(&self) -> Map<'_> {
        match self {
            Self::Ours(handle) => Map::Ours(handle),
            Self::Theirs(object) => Map::Theirs(object),
        }
    }
}

/// A Python object whose `blank()` gives an array for x, and whose `product()` then gives A x.
struct Foreign<'a> {
    object: &'a Py<PyAny>,
    order: usize,
    /// Where the solver is to keep x and y.
    place: &'a Place,
    watch: &'a Watch,
}

impl Foreign<'_> {
    fn ask(&self, method: &str) -> Result<Array> {
        let array = self
            .watch
            .call(|py| Ok(self.object.bind(py).call_method0(method)?.cast::<Array>()?.get().clone()));
        array.ok_or_else(|| Error::new(ErrorKind::NotConverged, "the operator raised an exception"))
    }
}

impl<T: Scalar> LinearOperator<T> for Foreign<'_> {
    fn shape(&self) -> (usize, usize) {
        (self.order, self.order)
    }

    fn apply(&self, x: MatrixRef<'_, T>, mut y: MatrixMut<'_, T>) -> Result<()> {
        let (place, device) = (self.place, &self.place.device);
        // Python code may keep or change its argument, so that is a copy.
        let argument = self.ask("blank")?;
        place.joined(&[&argument], || argument.view_mut(device)?.copy_from(x))?;
        let product = self.ask("product")?;
        place.joined(&[&product], || y.copy_from(product.view(device)?))
    }

    fn device(&self) -> Device {
        self.place.device.clone()
    }
}

/// One solve, in any scalar type.
struct Problem<'a> {
    method: Method,
    a: Map<'a>,
    preconditioner: Option<Map<'a>>,
    b: &'a Array,
    guess: Option<&'a Array>,
    tolerances: (Option<f64>, Option<f64>),
    max_iterations: Option<usize>,
    restart: Option<usize>,
    /// Where Python's operators get their vectors: on the solve's stream if b is on a GPU, and otherwise on the host.
    vectors: Place,
    watch: &'a Watch,
}

impl<'a> Problem<'a> {
    fn operator<T: Scalar>(&self, map: Map<'a>) -> Result<Box<dyn LinearOperator<T> + '_>> {
        Ok(match map {
            Map::Theirs(object) => Box::new(Foreign {
                object,
                order: self.b.layout.shape.0,
                place: &self.vectors,
                watch: self.watch,
            }),
            Map::Ours(handle) => {
                match (handle.downcast::<Operator<T>>(), handle.downcast::<Preconditioner<T>>()) {
                    (Some(operator), _) => Box::new(operator),
                    (_, Some(preconditioner)) => Box::new(preconditioner),
                    _ => return Err(invalid("the matrix and its preconditioner must have one dtype")),
                }
            }
        })
    }

    /// The last iterate, how the solve went, and its error if it failed.
    fn solve<T: Scalar>(&self, device: &Device) -> Result<Value> {
        let (a, preconditioner) =
            (self.operator(self.a)?, self.preconditioner.map(|map| self.operator(map)).transpose()?);
        let (b, guess) = (self.b.view::<T>(device)?, self.guess.map(|guess| guess.view(device)).transpose()?);
        let observe = |progress| self.watch.observe(progress);
        let mut options = IterativeOptions::new().callback(&observe);
        options = self.tolerances.0.into_iter().fold(options, IterativeOptions::tolerance);
        options = self.tolerances.1.into_iter().fold(options, IterativeOptions::absolute_tolerance);
        options = self.max_iterations.into_iter().fold(options, IterativeOptions::max_iterations);
        options = self.restart.into_iter().fold(options, IterativeOptions::restart);
        options = guess.into_iter().fold(options, IterativeOptions::guess);
        options = preconditioner.as_deref().into_iter().fold(options, IterativeOptions::preconditioner);
        let outcome = match self.method {
            Method::Cg => iterative::cg(&*a, b, &options),
            Method::Bicgstab => iterative::bicgstab(&*a, b, &options),
            _ => iterative::gmres(&*a, b, &options),
        }?;
        let (convergence, failure) = (Value::from(outcome.convergence()), outcome.check().err());
        Ok(tuple!(outcome.into_last_iterate(), convergence, failure))
    }
}

#[pyfunction(signature = (method, a, b, guess, preconditioner, **keywords))]
pub fn iterate(
    py: Python<'_>,
    method: &str,
    a: Given<'_>,
    b: &Array,
    guess: Option<&Array>,
    preconditioner: Option<Given<'_>>,
    keywords: Option<&Keywords<'_>>,
) -> Raised {
    let home = match (&a, &preconditioner, b.place()) {
        (Given::Ours(a), ..) => a.home.clone(),
        // On any other stream, its vectors would go by way of the host.
        (_, Some(Given::Ours(preconditioner)), Some(place)) if preconditioner.home.gpu() == place.gpu() => {
            preconditioner.home.clone()
        }
        (.., place) => place.cloned().unwrap_or_else(Place::cpu),
    };
    let watch = Watch::new(get(keywords, "callback")?);
    let problem = Problem {
        method: choice("method", method)?,
        a: a.map(),
        preconditioner: preconditioner.as_ref().map(Given::map),
        b,
        guess,
        tolerances: (get(keywords, "rtol")?, get(keywords, "atol")?),
        max_iterations: get(keywords, "maxiter")?,
        restart: get(keywords, "restart")?,
        vectors: b.place().map_or_else(Place::cpu, |_| home.clone()),
        watch: &watch,
    };
    let outcome = home.run(
        py,
        &[b, guess.unwrap_or(b)],
        &mut |device| with_scalar!(b.dtype()?, T => problem.solve::<T>(device)),
    );
    watch.finish(py, outcome)
}
