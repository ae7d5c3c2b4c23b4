//! CSV as people save and type it.

use ferrolve_core::ErrorKind::File;
use ferrolve_core::c64;

use crate::{assert_fails, read, rows, with_file};

fn read_with_warnings(text: impl AsRef<[u8]>) -> ferrolve_core::Result<(String, Vec<Vec<f64>>)> {
    with_file("a.csv", text, |source| Ok((source.warnings().concat(), rows(&source.dense()?))))
}

#[test]
fn dialects_and_decorations_give_the_same_matrix_without_a_warning() {
    let utf16 = "\u{feff}1.5\t-2\r\n3\t40\r\n".encode_utf16().flat_map(u16::to_le_bytes).collect::<Vec<_>>();
    let texts = [
        "1.5,-2\n3,40",
        "\u{feff}1.5, -2\r\n\r\n3, 4e1\r\n,\r\n",
        "1.5,-2\r3,40\r",
        "1,5;−2\n3;40\n",
        "sep=;\na;b;\n1,5;-2;\n3;40;\n",
        "1,5\t-2\n3\t40\n",
        "  1.5   -2\n  3     40\n",
        "\"1.5\", \"-2\"\n\"3\",\"40\"\n",
        "\"1,5\",-2\n3,40\n",
        "Stiffness, final\n\nx1,x2\n1.5,-2\n3,40\n",
        "# made in 2024\n1.5 -2\n3 40\n# 2 rows\n",
        "a,b\n-,kg\n1.5,-2\n3,40\n",
        ",,\n,1.5,-2\n,3,40\n",
        ",0,1\n0,1.5,-2\n1,3,40\n",
        ",a,b\nx,1.5,-2\ny,3,40\n",
        "\"\",\"V1\",\"V2\"\n\"1\",1.5,-2\n\"2\",3,40\n",
        "day,a,b\n2024-01-01,1.5,-2\n2024-01-02,3,40\n",
    ];
    for text in texts.map(str::as_bytes).into_iter().chain([&utf16[..], b"L\xe4nge;b\n1,5;-2\n3;40\n"]) {
        let expected = (String::new(), vec![vec![1.5, -2.0], vec![3.0, 40.0]]);
        assert_eq!(read_with_warnings(text).unwrap(), expected, "{}", String::from_utf8_lossy(text));
    }
}

#[test]
fn complex_numbers_are_read_in_each_spelling() {
    let found = read::<c64>("a.csv", "3,1+2j, (1+2j) ,1 + 2i,1e0+-2e+0j,-2j\n").unwrap();
    let expected = [(3.0, 0.0), (1.0, 2.0), (1.0, 2.0), (1.0, 2.0), (1.0, -2.0), (0.0, -2.0)];
    assert_eq!(found, [expected.map(|(re, im)| c64::new(re, im))]);
}

#[test]
fn a_guess_comes_with_a_warning() {
    for (text, words, first_row) in [
        ("Run 7\n1 2 3\n4 5 6\n", "line 1: skipped as a title", &[1.0, 2.0, 3.0][..]),
        ("about 4\n5\n6\n", "line 1: skipped as a title", &[5.0]),
        ("4\n\n6\n", "line 2: skipped, though it could be a missing value", &[4.0]),
        ("\"a\" \"b\"\n\"1\" 5 6\n\"2\" 7 8\n", "skipped as an index", &[5.0, 6.0]),
        ("1,234;2\n3;4\n", "not as thousands", &[1.234, 2.0]),
        ("0,1\n5,6\n", "line 1: this row was read as data", &[0.0, 1.0]),
        ("name,2019\nx,6\n", "line 1: this row was read as data", &[2019.0]),
        (
            "day,a\n1958-03,5,6\n1958-04,7,8\n",
            "2 names for 3 columns, which were read by position",
            &[5.0, 6.0],
        ),
        ("k,a\nx,5\nTotal,5\n", "line 3: the row \"Total\" was read as data", &[5.0]),
        ("id,a\n1,5\n2,6\n3,7\n", "counts like an index", &[1.0, 5.0]),
    ] {
        let (warnings, rows) = read_with_warnings(text).unwrap();
        assert!(warnings.contains(words), "{text:?}: {warnings:?}");
        assert_eq!(rows[0], first_row);
    }
}

#[test]
fn what_is_missing_mistyped_or_ambiguous_is_refused() {
    for (text, words) in [
        ("", "no rows of numbers"),
        ("a,b\n", "no rows of numbers"),
        ("1,2\r\n\r\n3\r\n4,5", "a.csv: line 3: this row has 1 fields, but line 1 has 2"),
        ("1,,2\n3,4,5\n", "line 1, field 2: the field is empty"),
        (",7\n3,4\n", "line 1: the first field is empty"),
        ("1,2,x\n3,4,5\n", "line 1, field 3: \"x\" is not a number"),
        ("x,2,3\n3,4,5\n", "line 1, field 1: \"x\" is not a number"),
        ("\"\"\n1\n2\n", "line 1, field 1: the field is empty"),
        ("a,b,c\n1,2,\n3,4,\n", "3 names, but only 2 columns"),
        ("NA\n1\n2\n", "line 1, field 1"),
        ("1O\n1\n2\n", "line 1, field 1"),
        ("1,2\n#N/A,2\n3,4\n", "line 2, field 1"),
        ("1.234,5;2\n2.345,5;4\n", "thousands separators"),
        ("1.234;2,5\n", "has a comma, but"),
        ("\"1,234\",2\n", "could be thousands"),
        ("1,5\n2,05\n", "line 2, field 2: the leading zero"),
        ("x\n1,5\n2,25\n", "one with decimal commas"),
        ("0,1\n1.5,2\n", "column numbers that pandas writes"),
        ("1\n1e400\n", "too large for f64"),
        ("1\n\n1e39\n", "line 3: 1e39 is too large for f32"),
    ] {
        assert_fails(read::<f32>("a.csv", text), File, words);
    }
}
