//! From a pass to the text that `krylov/pass.cu` is compiled with, and the argument that it is launched with.
//!
//! Numbers and registers go into the argument, so the text holds nothing of the user's, and few texts serve all solves.

use std::fmt::Write;

use ferrolve_core::c64;
use ferrolve_core::pass::{Formula, Multiple, Pass, Register};

use crate::catalog::krylov::{MOST_CONSTANTS, MOST_REGISTERS};
use crate::launch::Argument;

/// The twin of `Bindings` in the kernel.
#[derive(Default)]
#[repr(C, align(16))]
pub struct Bindings {
    constants: [c64; MOST_CONSTANTS],
    pub vectors: [u64; Pass::MOST_VECTORS],
    pub board: u64,
    pub mail: u64,
    pub rows: u64,
    pub registers: [u32; MOST_REGISTERS],
}

impl Argument for Bindings {}

/// What has been given a place in the argument so far.
#[derive(Default)]
struct Names {
    constants: Vec<c64>,
    registers: Vec<Register>,
    /// The set of those that are read.
    read: u32,
}

impl Names {
    fn register(&mut self, register: Register) -> usize {
        let known = self.registers.iter().position(|&known| known == register);
        let name = known.unwrap_or(self.registers.len());
        self.registers.extend(known.is_none().then_some(register));
        name
    }

    fn formula(&mut self, formula: &Formula) -> String {
        let mut both =
            |sign, [x, y]: &[Formula; 2]| format!("({}{sign}{})", self.formula(x), self.formula(y));
        match formula {
            Formula::Difference(pair) => both('-', pair),
            Formula::Product(pair) => both('*', pair),
            Formula::Quotient(pair) => both('/', pair),
            Formula::Root(of) => format!("root({})", self.formula(of)),
            Formula::Size(of) => format!("size({})", self.formula(of)),
            Formula::Register(register) => {
                let name = self.register(*register);
                self.read |= 1 << name;
                format!("r[{name}]")
            }
            Formula::Constant(value) => {
                self.constants.push(*value);
                format!("b.constants[{}]", self.constants.len() - 1)
            }
        }
    }
}

/// The statements for one row, and the sets of the vectors that they load and store.
fn row(pass: &Pass) -> (String, [u32; 2]) {
    let (mut text, mut loaded, mut stored, mut factor) = (String::new(), 0, 0, 0);
    for (target, value) in &pass.updates {
        let mut total = "T(0)".to_owned();
        for Multiple { weight, vector, .. } in &value.0 {
            loaded |= (1 << vector.0 | weight.map_or(0, |weight| 1 << weight.0)) & !stored;
            let weight = weight.map(|weight| format!("v[{}]*", weight.0)).unwrap_or_default();
            total = format!("add_product({total},f[{factor}],{weight}v[{}])", vector.0);
            factor += 1;
        }
        stored |= 1 << target.0;
        let _ = write!(text, "v[{}]={total};", target.0);
    }
    for (sum, (_, [x, y])) in pass.sums.iter().enumerate() {
        loaded |= (1 << x.0 | 1 << y.0) & !stored;
        let _ = write!(text, "add_dot(s+{sum}*PARTS,v[{}],v[{}]);", x.0, y.0);
    }
    (text, [loaded, stored])
}

/// The statements that set the registers.
fn conclusion(pass: &Pass, names: &mut Names) -> String {
    let mut text = String::new();
    for (register, value) in &pass.kept {
        let _ = write!(text, "b.at({})={};", names.register(*register), names.formula(value));
    }
    for (sum, (register, _)) in pass.sums.iter().enumerate() {
        let _ = write!(text, "b.at({})=widen(s+{sum}*PARTS);", names.register(*register));
    }
    pass.logged.map(|register| format!("b.log({});", names.formula(&register.into()))).unwrap_or_default()
        + &text
}

/// The text for a pass over this many vectors, and its argument as far as the pass decides that.
pub fn translate(pass: &Pass, vectors: usize) -> (String, Bindings) {
    let (mut names, mut failure, mut prepare) = (Names::default(), String::new(), String::new());
    for (value, code) in &pass.guards {
        let _ = write!(failure, "!holds({})?{code}:", names.formula(value));
    }
    for (k, multiple) in pass.multiples().enumerate() {
        let _ = write!(prepare, "f[{k}]=narrow({});", names.formula(&multiple.factor));
    }
    let ((advance, [loaded, stored]), conclude) = (row(pass), conclusion(pass, &mut names));
    let (factors, sums, read, heeds_halt) =
        (pass.multiples().count(), pass.sums.len(), names.read, pass.heeds_halt);
    let text = format!(
        "static constexpr int VECTORS={vectors},FACTORS={factors},SUMS={sums},LOADED={loaded},STORED={stored},\
         READ={read},HEEDS_HALT={heeds_halt};\
         static int failure(const Bindings&b,const Wide*r){{return {failure}0;}}\
         static void prepare(const Bindings&b,const Wide*r,T*f){{{prepare}}}\
         static void advance(const T*f,T*v,double*s){{{advance}}}\
         static void conclude(const Bindings&b,const Wide*r,const double*s){{{conclude}}}"
    );
    let mut bindings = Bindings::default();
    bindings.constants[..names.constants.len()].copy_from_slice(&names.constants);
    (0..).zip(names.registers).for_each(|(name, register)| bindings.registers[name] = register.0 as u32);
    (text, bindings)
}
