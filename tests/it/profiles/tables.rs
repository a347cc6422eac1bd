//! Parsing of CSV files with various delimiters, title rows and encodings.

use std::path::Path;

use mockwright::file::CsvReader;

fn parse_rows(content: &[u8]) -> Vec<Vec<String>> {
    let table = CsvReader::new(Path::new("rows.csv"), content).unwrap();
    [table.header().to_vec()].into_iter().chain(table.map(|row| row.unwrap().cells)).collect()
}

#[test]
fn separators_titles_and_empty_rows_make_no_difference() {
    let variants = [
        "id,note\n1,\"a;b|c|d, e\"\n2,\n",
        "sep=;\r\nid;note\r\n1;\"a;b|c|d, e\"\r\n;\r\n2\r\n",
        "\u{feff}Notes\n\nid\tnote \t\n1\ta;b|c|d, e\t\n2\t\t\n",
    ];
    for text in variants {
        assert_eq!(
            parse_rows(text.as_bytes()),
            [["id", "note"], ["1", "a;b|c|d, e"], ["2", ""]],
            "{text}"
        );
    }
}

#[test]
fn a_single_column_keeps_its_header_and_its_punctuation() {
    assert_eq!(
        parse_rows(b"message\nHi; there\n\"Well, no\"\nBye\n").concat(),
        ["message", "Hi; there", "Well, no", "Bye"]
    );
    assert_eq!(
        parse_rows(b"message\nHi; there\nNo; never\n").concat(),
        ["message", "Hi; there", "No; never"]
    );
}

#[test]
fn invalid_utf8_is_rejected_with_its_line_number() {
    let mut table = CsvReader::new(Path::new("rows.csv"), &b"a,b\ncaf\xe9,1\n"[..]).unwrap();
    assert!(table.next().unwrap().unwrap_err().to_string().contains("line 2 is not UTF-8"));
}
