"""What operations say about themselves. The native module makes these records, and fields may be added."""

from __future__ import annotations

from dataclasses import dataclass, field, is_dataclass


@dataclass(frozen=True, kw_only=True)
class Refinement:
    """How a double-precision solution was refined from a `"single"` or `"half"` factor."""

    factor: str
    steps: int


@dataclass(frozen=True, kw_only=True)
class Fill:
    """The size of sparse factors, and the multiplications that they take."""

    ordering: str | None
    entries: int
    bytes: int
    products: float


@dataclass(frozen=True, kw_only=True)
class Convergence:
    """How an iteration went. A linear solver's residuals are relative: ‖b - A x‖ / ‖b‖."""

    stop: str
    """`"converged"`, `"out of iterations"`, `"stagnation"`, `"breakdown"`, `"not positive definite"` or
    `"interrupted"`."""
    iterations: int
    residual: float
    history: tuple[float, ...] = field(repr=False)


@dataclass(frozen=True, kw_only=True)
class Progress:
    """What an iterative solver tells its callback: the relative residual now, and the one to reach."""

    iteration: int
    residual: float
    goal: float


@dataclass(frozen=True, kw_only=True)
class PreconditionerReport:
    """How a preconditioner was set up."""

    kind: str
    seconds: float
    shift: float
    """For `"ic"`, the share by which the diagonal was raised to keep the pivots positive."""
    levels: tuple[tuple[int, int], ...]
    """For `"amg"`, the rows and entries of each level, finest first."""


@dataclass(frozen=True, kw_only=True)
class Report:
    """Where and how an operation ran, and how good its result is."""

    device: str
    method: str
    precision: str
    """The accuracy that the result has, which may be more than was asked for."""
    kernels: str
    schedule: str | None
    """How a GPU went about factoring a matrix in host memory."""
    refinement: Refinement | None
    jitter: float
    """The multiple of the identity that was added to the matrix."""
    fallback: str | None
    """Why a slower path was taken."""
    seconds: float
    backward_error: float | None
    componentwise_error: float | None
    condition: float | None
    """The estimated condition number after scaling, if it was computed."""
    fill: Fill | None
    convergence: Convergence | None
    preconditioner: PreconditionerReport | None
    warnings: tuple[str, ...]


@dataclass(frozen=True, kw_only=True)
class Refactorization:
    """How the pivots of a sparse LU did."""

    growth: float
    backward_error: float | None
    """That of a trial solve, if the growth gave cause for one."""
    has_repivoted: bool
    boosted: int
    """The number of pivots that were raised."""


@dataclass(frozen=True, kw_only=True)
class OperatorReport:
    """Why an operator has its format, what a product should move and take, and what the set-up took."""

    reason: str
    bytes: int
    product_seconds: float
    seconds: float
    fallback: str | None
    warnings: tuple[str, ...]


@dataclass(frozen=True, kw_only=True)
class Candidate:
    """The predicted cost of a product in one format, or why that format does not suit the matrix."""

    format: str
    bytes: int | None
    seconds: float | None
    refusal: str | None


@dataclass(frozen=True, kw_only=True)
class Inspection:
    """The structure of a sparse matrix, and the format that `operator` would choose."""

    device: str
    format: str
    reason: str
    candidates: tuple[Candidate, ...]
    nnz: int
    row_mean: float
    row_deviation: float
    longest_row: int
    lined_up: float
    """The share of entries that line up on diagonals. If it is small, the fields below are `None`."""
    diagonals: int | None
    diagonal_fill: float | None
    diagonal_mean: float | None
    diagonal_variance: float | None
    largest_offset: int | None
    scatter_points: int | None
    distinct_rows: int | None
    symmetric: bool | None
    warnings: tuple[str, ...]


@dataclass(frozen=True, kw_only=True)
class Gpu:
    """One GPU that the driver lists, with the reason if it cannot be used."""

    device: str
    name: str
    capability: tuple[int, int]
    memory: int
    problem: str | None


@dataclass(frozen=True, kw_only=True)
class Environment:
    """What this machine offers."""

    threads: int
    memory: int | None
    driver: tuple[int, int] | None
    """The CUDA release that the driver supports."""
    nvrtc: tuple[int, int] | None
    nvrtc_path: str | None
    gpus: tuple[Gpu, ...]
    cache: str | None
    """Where compiled kernels are kept."""
    problems: tuple[str, ...]
    """What is missing for work on a GPU, and how to get it."""


@dataclass(frozen=True, kw_only=True)
class ProfileStatus:
    """What the choice of formats on one device rests on."""

    path: str | None
    hardware: str
    has_model: bool
    is_tuned: bool
    warning: str | None


@dataclass(frozen=True, kw_only=True)
class TuningProgress:
    """What `tune` tells its `progress`: the steps that are done, the most there can be, and what is measured next."""

    done: int
    total: int
    activity: str


@dataclass(frozen=True, kw_only=True)
class TunedMatrix:
    """The fastest format for a matrix and the one that is chosen with no profile, with a product's time."""

    format: str
    seconds: float
    untuned_format: str
    untuned_seconds: float


# Pickles are to name the package, and not this module.
for _record in filter(is_dataclass, list(globals().values())):
    _record.__module__ = "ferrolve"
