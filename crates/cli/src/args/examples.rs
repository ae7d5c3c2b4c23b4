//! The examples that end each command's help.

pub const SOLVE: &str = "\
Examples:
  ferrolve solve A.mtx b.csv -o x.npy
  ferrolve solve gallery:matern:500 --dtype f32
  ferrolve solve gallery:poisson3d:20 --method cg --plot residuals.svg
  ferrolve solve --batch matrices.npy vectors.npy -o x.npy";

pub const FACTOR: &str = "\
Examples:
  ferrolve factor gallery:matern:500 --method cholesky -o factors.npz
  ferrolve factor gallery:poisson3d:20 --method cholesky --analyze
  ferrolve factor A.npy --method lu --json";

pub const INVERSE: &str = "\
Examples:
  ferrolve inverse A.npy -o inverse.npy
  ferrolve inverse gallery:matern:500 --diagonal -o variances.csv";

pub const LSTSQ: &str = "\
Examples:
  ferrolve lstsq A.csv b.csv -o x.csv
  ferrolve lstsq A.csv b.csv --weights w.csv --standard-errors errors.csv";

pub const FIT: &str = "\
Examples:
  ferrolve fit houses.csv --response price --predictors area,rooms
  ferrolve fit calibration.csv --response signal --predictors load --degree 2";

pub const EIG: &str = "\
Examples:
  ferrolve eig gallery:matern:500 --index 0:10 --vectors V.npy
  ferrolve eig stiffness.mtx mass.mtx --range 0:100
  ferrolve eig gallery:poisson2d:50 --near 2.5";

pub const SVD: &str = "\
Examples:
  ferrolve svd gallery:matern:500 --plot spectrum.svg
  ferrolve svd A.csv -o values.csv --u U.npy --vt VT.npy";

pub const SPMV: &str = "\
Examples:
  ferrolve spmv A.mtx x.npy -o y.npy
  ferrolve spmv gallery:poisson2d:100 --format dia";

pub const INSPECT: &str = "\
Example:
  ferrolve inspect gallery:poisson3d:20 --plot pattern.svg";

pub const TUNE: &str = "\
Examples:
  ferrolve tune
  ferrolve tune A.mtx --dtype f32";

pub const CONVERT: &str = "\
Examples:
  ferrolve convert A.mtx A.npz
  ferrolve convert gallery:matern:500 A.npy --dtype f32";

pub const DOCTOR: &str = "\
Examples:
  ferrolve doctor
  ferrolve doctor --device cuda:1 --json";
