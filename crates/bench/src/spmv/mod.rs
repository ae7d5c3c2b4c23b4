//! Sparse products with the automatic choice, beside the best of cuSPARSE or of MKL.

mod classes;
mod cusparse;
mod mkl;
mod plot;
mod problem;
mod table;

use std::path::{Path, PathBuf};

use ferrolve::io::Source;
use ferrolve::sparse::Format;
use ferrolve::tuning::Profile;
use ferrolve::{Device, Dtype, Operator, OperatorOptions, Scalar, SparseMatrix};

use self::problem::Problem;
use self::table::{Row, Timed};
use crate::timing::{medians, seconds};
use crate::{Result, Side, machine, short_name, with_scalar, write_json};

#[derive(clap::Args)]
pub struct Arguments {
    device: Side,
    /// Classes (varying, varying-f32, symmetric, constant, irregular, broken, unstructured, middling,
    /// papers, real), or matrices. The default is every class.
    cases: Vec<String>,
    /// Also time these formats of ours, where they suit the matrix.
    #[arg(long, value_delimiter = ',')]
    formats: Vec<Format>,
    /// Also write the results as JSON.
    #[arg(long)]
    json: Option<PathBuf>,
    /// Also draw the speed of each class, as SVG.
    #[arg(long)]
    plot: Option<PathBuf>,
}

/// A device with its peer, and the one way in which both sides are timed there.
trait Arena {
    fn device(&self) -> &Device;

    /// Bytes a second of a large copy, reads and writes both counted.
    fn copy_bandwidth(&self) -> Result<f64>;

    /// The seconds of one product in a run of them.
    fn time(&self, product: &mut dyn FnMut() -> Result<()>) -> Result<f64>;

    /// The peer's ways to multiply, each checked, and the seconds of its set-up.
    fn peers<T: Scalar>(&self, problem: &mut Problem<T>) -> Result<(Vec<Timed>, f64)>;
}

fn ours<T: Scalar>(arena: &impl Arena, op: &Operator<T>, problem: &mut Problem<T>) -> Result<Timed> {
    problem
        .checked(op.format().name(), |problem| arena.time(&mut || Ok(op.apply(&problem.x, &mut problem.y)?)))
}

fn measure<T: Scalar>(arena: &impl Arena, source: &Path, formats: &[Format]) -> Result<Row> {
    let (device, options) = (arena.device(), OperatorOptions::new().profile(Profile::empty()));
    let mut problem = Problem::new(device, Source::open(source)?.sparse::<T>()?)?;
    let (a, mut op) = (problem.a.clone(), None);
    let mut set_up = || {
        op = None;
        seconds(|| {
            let a =
                SparseMatrix::from_csr((a.rows(), a.cols()), &problem.row_offsets, a.columns(), a.values())?;
            op = Some(Operator::with_options(device, &a, &options)?);
            Ok(device.synchronize()?)
        })
    };
    let [set_up] = medians(0.05, [&mut set_up])?;
    let op = op.ok_or("set-up never ran")?;
    let (chosen, bytes) = (ours(arena, &op, &mut problem)?, op.report().bytes);
    drop(op);

    let named = formats
        .iter()
        .flat_map(|&format| Operator::with_options(device, &a, &options.clone().format(format)));
    let others = named.map(|op| ours(arena, &op, &mut problem)).collect::<Result<_>>()?;
    let (peers, peer_set_up) = arena.peers(&mut problem)?;
    Ok(Row {
        matrix: short_name(source),
        nnz: a.nnz(),
        bytes,
        ours: chosen,
        others,
        peers,
        set_up,
        peer_set_up,
    })
}

fn run_in(arena: &impl Arena, peer: &str, arguments: &Arguments) -> Result<bool> {
    let (ceiling, mut passed, mut all) = (arena.copy_bandwidth()?, true, serde_json::Map::new());
    println!("{}; a copy moves {:.0} GB/s", machine(), ceiling / 1e9);
    all.insert("copy_bandwidth".into(), ceiling.into());
    let mut speeds = Vec::new();
    for class in classes::expand(arguments.device, &arguments.cases)? {
        println!("\n{}\n\n{}", class.name, table::HEADER);
        let mut rows = Vec::new();
        for source in &class.matrices {
            let dtype = if Source::open(source)?.dtype().is_complex() { Dtype::C64 } else { class.dtype };
            match with_scalar!(dtype, measure(arena, source, &arguments.formats)) {
                Ok(row) => println!("{}", rows.push_mut(row).line(ceiling)),
                Err(error) => eprintln!("{}: {error}", source.display()),
            }
        }
        println!("\n{}", table::means(&rows, ceiling));
        passed &= rows.len() == class.matrices.len();
        speeds.push((class.name.clone(), rows.iter().map(Row::speed).collect()));
        all.insert(class.name, serde_json::to_value(rows)?);
    }
    write_json(arguments.json.as_deref(), all)?;
    if let Some(path) = &arguments.plot {
        plot::draw(path, &machine(), peer, &speeds)?;
    }
    Ok(passed)
}

pub fn run(arguments: &Arguments) -> Result<bool> {
    match arguments.device {
        Side::Cpu => run_in(&mkl::Mkl::open()?, "MKL", arguments),
        Side::Cuda => run_in(&crate::cusparse::Cusparse::open()?, "cuSPARSE", arguments),
    }
}
