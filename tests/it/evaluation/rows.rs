//! Tests of parsing row files in each supported format and encoding.

use mockwright::eval::RowSource;
use rust_xlsxwriter::{ExcelDateTime, Format, Workbook};

use super::*;

fn read_rows(
    name: &str,
    content: impl AsRef<[u8]>,
    encoding: Option<&str>,
) -> Result<Value, String> {
    let project = TestProject::empty().with(name, content);
    let path = project.resolve_path(name);
    let rows = RowSource { path: &path, encoding, sheet: None }
        .open_rows_with_known_columns(&|name| name == "id")
        .and_then(|rows| rows.collect::<Result<Vec<_>, _>>());
    rows.map(|rows| json!(rows)).map_err(|error| error.to_string())
}

#[test]
fn every_file_format_parses_to_the_same_rows() {
    let utf16: Vec<u8> = "\u{feff}zip\tname\r\n00123\tZoë\r\n7\ta, b\r\n"
        .encode_utf16()
        .flat_map(u16::to_le_bytes)
        .collect();
    let formats: [(&str, &[u8], Option<&str>); 7] = [
        ("a.csv", "zip,name\n00123,Zoë\n7,\"a, b\"".as_bytes(), None),
        (
            "a.CSV",
            "\u{feff}Customers;\r\n\r\nzip;name\r\n00123; Zoë\r\n;\r\n7;a, b\r\n".as_bytes(),
            None,
        ),
        ("a.txt", &utf16, None),
        ("a.csv", b"zip,name\n00123,Zo\xeb\n7,\"a, b\"\n", Some("windows-1252")),
        (
            "a.jsonl",
            "{\"zip\":\"00123\",\"name\":\"Zoë\"}\r\n\n{\"zip\":\"7\",\"name\":\"a, b\"}"
                .as_bytes(),
            None,
        ),
        ("a.json", r#"[{"zip":"00123","name":"Zoë"},{"zip":"7","name":"a, b"}]"#.as_bytes(), None),
        ("a.yaml", "- {zip: 00123, name: Zoë}\n- {zip: '7', name: 'a, b'}".as_bytes(), None),
    ];
    for (name, content, encoding) in formats {
        assert_eq!(
            read_rows(name, content, encoding),
            Ok(json!([{"zip": "00123", "name": "Zoë"}, {"zip": "7", "name": "a, b"}])),
            "{name}"
        );
    }
}

#[test]
fn workbook_cells_are_read_with_their_number_formats() {
    let mut workbook = Workbook::new();
    let sheet = workbook.add_worksheet();
    sheet
        .write(0, 1, "Refunds")
        .unwrap()
        .write_row(2, 1, ["zip", "amount", "sum", "day", "note"])
        .unwrap();
    let format = |code| Format::new().set_num_format(code);
    sheet
        .write_with_format(4, 1, 123, &format("00000"))
        .unwrap()
        .write_with_format(4, 2, 61.4, &format("[$€-407] #,##0.00"))
        .unwrap();
    sheet
        .write(4, 3, 0.1 + 0.2)
        .unwrap()
        .write_with_format(4, 4, ExcelDateTime::from_ymd(2027, 3, 1).unwrap(), &format("dd/mm/yy"))
        .unwrap();
    sheet.write(4, 5, "say \"hi\",\nthen go").unwrap();

    let rows = read_rows("a.xlsx", workbook.save_to_buffer().unwrap(), None);

    assert_eq!(
        rows,
        Ok(
            json!([{"zip": "00123", "amount": "61.40", "sum": "0.3", "day": "2027-03-01", "note": "say \"hi\",\nthen go"}])
        )
    );
}

#[test]
fn an_ambiguous_file_is_rejected_with_a_reason() {
    let files: [(&str, &[u8], &str); 7] = [
        ("a.csv", b"a,,\nb,c,d\ne,f,g\n", "line 1 may be a title"),
        ("a.csv", b"a;b\nx;21,5\ny;1.234\n", "number on line 3 is ambiguous"),
        ("a.csv", b"a,b\n1,\"hi\n2,x\n", "unterminated quoted field on line 2"),
        ("a.csv", b"a,b\n1,Zo\xeb\n", "windows-1252"),
        ("a.csv", b"a,b\n1,2\n3,4\n5,6\n1,2,3\n", "line 5 has 3 cells"),
        ("a.csv", b"a,a\n1,2\n", "two columns are named `a`"),
        ("a.jsonl", b"{}\n{oops}\n", "a.jsonl:2:"),
    ];
    for (name, content, message) in files {
        let error = read_rows(name, content, None).unwrap_err();
        assert!(error.contains(message), "{error}");
    }
}

const HEADER: &str = "id,day,amount,note\n";
const CASES: &str = "a,2027-03-01,\"1,000.50\",x\nb,2027-03-02,2,y\n";

#[test]
fn headings_totals_and_repeated_headers_are_skipped() {
    let expected = read_rows("a.csv", format!("{HEADER}{CASES}"), None).unwrap();
    for file in [
        format!("Order,,Refund,\n{HEADER}{CASES}"),
        format!("{HEADER}{CASES}Total:,,\"$1,002.50\",\n"),
        format!("{HEADER}{}", CASES.replacen('\n', &format!("\n{HEADER}"), 1)),
        format!("```csv\n{HEADER}{CASES}```\n"),
    ] {
        assert_eq!(read_rows("a.csv", &file, None).as_ref(), Ok(&expected), "{file}");
    }
}

#[test]
fn a_possible_header_or_total_line_is_reported_by_number() {
    for (file, message) in [
        (format!("{HEADER},,EUR,\n{CASES}"), "line 2 looks like a second header"),
        (format!("{HEADER}Nr,Tag,Betrag,Notiz\n{CASES}"), "line 2 looks like a second header"),
        (
            "id,name,,note\n,first,last,\na,b,c,d\ne,f,g,h\n".into(),
            "line 2 looks like a second header",
        ),
        (format!("{HEADER}{CASES}Average,,501.25,\n"), "line 4 looks like a total"),
    ] {
        let error = read_rows("a.csv", file, None).unwrap_err();
        assert!(error.contains(message), "{error}");
    }
}

#[test]
fn data_rows_that_resemble_headers_or_totals_are_kept() {
    for file in [
        format!("{HEADER}bad,2027-03-01,much,x\n{CASES}"),
        format!("{HEADER}{CASES}total,,1002.50,Refund it all\n"),
        "word,count\na,1\nb,2\ntotal,7\n".into(),
        ",message\n0,hi\n1,ho\n2,hu\n".into(),
    ] {
        assert_eq!(read_rows("a.csv", &file, None).unwrap().as_array().unwrap().len(), 3, "{file}");
    }
}

#[test]
fn a_cover_sheet_is_not_read_as_the_data_sheet() {
    let mut workbook = Workbook::new();
    workbook.add_worksheet().write_column(0, 0, ["Refunds", "Exported today"]).unwrap();
    workbook.add_worksheet();
    assert!(read_rows("a.xlsx", workbook.save_to_buffer().unwrap(), None).is_ok());
    workbook.add_worksheet().write_row_matrix(0, 0, [["id", "note"], ["1", "x"]]).unwrap();

    let error = read_rows("a.xlsx", workbook.save_to_buffer().unwrap(), None).unwrap_err();

    assert!(error.contains("`sheet`, such as Sheet3"), "{error}");
}
