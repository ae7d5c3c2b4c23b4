//! Tables whose columns are read one by one.

use ferrolve_core::ErrorKind::{File, InvalidArgument};
use ferrolve_core::Result;
use ferrolve_io::Columns;

use crate::assert_fails;

fn open(text: &str) -> Result<Columns> {
    let file = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(&file, text).unwrap();
    Columns::open(&file)
}

fn y(table: &Columns) -> Result<Vec<f64>> {
    table.column(table.position("y")?)
}

#[test]
fn other_columns_may_hold_anything() {
    for text in [
        "x,site,y\n1,north,1.5\n2,\"south, far\",-2\n",
        "Survey of 2024\n\nday;Y;note\n-;kg;-\n1.1.2024;1,5;\n2.1.2024;-2;late\n",
        "x,y,z\nNA,1.5,\n3,-2,\n",
        ",y,\n0,1.5,a\n1,-2,b\n",
        "x y\n3 1.5\n4 -2\n",
        "y\n1.5\n-2\n",
    ] {
        let table = open(text).unwrap();
        assert_eq!((y(&table).unwrap(), table.warnings()), (vec![1.5, -2.0], &[][..]), "{text}");
    }
    assert_eq!(open("1,2\n3,4\n").unwrap().column::<f32>(1).unwrap(), [2.0, 4.0]);
}

#[test]
fn a_header_that_is_a_name_short_gets_a_warning() {
    for (text, words) in [
        ("month,y\n1958-03,1.5,7\n1958-04,-2,8\n", "by position"),
        ("x y\n\"1\" 7 1.5\n\"2\" 8 -2\n", "row names"),
        ("y,z\nnorth,1.5,7\nsouth,-2,8\n", "row names"),
    ] {
        let table = open(text).unwrap();
        let warnings = table.warnings().concat();
        assert!(
            warnings.contains("line 1: there are 2 names for 3 columns") && warnings.contains(words),
            "{warnings}"
        );
        assert_eq!(y(&table).unwrap(), [1.5, -2.0]);
    }
}

#[test]
fn a_fault_in_the_chosen_column_or_in_the_shape_is_refused() {
    for (text, kind, words) in [
        ("x,y\n1,\n2,3\n", File, "line 2, field 2: the value is missing"),
        ("x,y\n1,high\n2,3\n", File, "line 2, field 2: \"high\" is not a number"),
        ("x,y\n1,2\n2,NA\n", File, "line 3, field 2"),
        ("x,y\n1,2\n2,3,5\n3,4\n", File, "line 3: this row has 3 fields"),
        ("x,y,z\n1,2\n", File, "3 names for 2 columns"),
        ("x\ty\n1\t1,234\n", File, "could be thousands"),
        ("x,y\n", File, "no rows of numbers"),
        ("a,b\n1,2\n", InvalidArgument, "the names are \"a\", \"b\""),
        ("y,y\n1,2\n", InvalidArgument, "2 columns are named"),
        ("1,2\n", InvalidArgument, "no row of names"),
    ] {
        assert_fails(open(text).and_then(|table| y(&table)), kind, words);
    }
    assert_fails(open("1,2\n").unwrap().column::<f64>(2), InvalidArgument, "only 2 columns");
}

#[test]
fn a_row_of_totals_gets_a_warning() {
    let table = open("site,y\nnorth,1\nsouth,2\nSum:,3\n").unwrap();
    assert!(table.warnings().concat().contains("line 4: the row \"Sum:\" was read as data"));
}
