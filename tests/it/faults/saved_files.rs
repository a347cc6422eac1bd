//! Tests of `.env` parsing, and of errors for common syntax and file name errors.

use mockwright::{
    Project,
    file::{Document, parse_variables},
};

use crate::support::project::TestProject;

#[test]
fn an_env_file_accepts_common_dotenv_syntax() {
    for (line, value) in [
        ("A=My App # ours", "My App"),
        ("export A = 'x # $B'", "x # $B"),
        (r"A=C:\new\models", r"C:\new\models"),
        (r"A=\\server\share", r"\\server\share"),
        ("A=it's", "it's"),
        (r#"A={"a": 1}"#, r#"{"a": 1}"#),
        ("A=pa$sw0rd#1", "pa$sw0rd#1"),
        (r"A=${B}/$B/\$B", "b/b/$B"),
        ("A=\"one\r\ntwo\\n\\\"\" # PEM", "one\ntwo\n\""),
        ("A= # unset", ""),
    ] {
        let text = format!("# Keys\rB=b\r\n  # more\n\n{line}\nPASSED_ON\nlast-one=1");
        let actual = parse_variables(&Document::new(".env", text)).unwrap();
        assert_eq!((&*actual["A"], &*actual["last-one"], actual.len()), (value, "1", 3), "{line}");
    }
}

#[test]
fn an_env_file_syntax_error_reports_the_line_number_but_not_the_value() {
    for line in ["KEY: secret", "KEY=\"secret"] {
        let error = parse_variables(&Document::new(".env", format!("A=1\n{line}")))
            .unwrap_err()
            .to_string();
        assert!(error.contains("line 2") && !error.contains("secret"), "{error}");
    }
}

#[test]
fn common_file_name_and_syntax_errors_have_specific_messages() {
    for (path, text, expected_message) in [
        ("policy.yml", "tools: {get_order: block}", "rename it to policy.yaml"),
        ("mockwright.yaml.txt", "model: none", "rename it to mockwright.yaml"),
        ("agents/a.yaml", "prompt:\u{a0}Help\nmax_turns: 2", "line 1 has a no-break space"),
        ("agents/a.yaml", "max_turns: '2'", "use an unquoted integer"),
        ("agents/a.yaml", "```yaml\nprompt: Help\n```", "remove the Markdown code fence"),
        ("tools/a.json", "// Ours\n[{\"name\": \"a\"}]", "JSON does not support comments"),
    ] {
        let error = Project::load(TestProject::empty().with(path, text).root()).unwrap_err();
        assert!(error.to_string().contains(expected_message), "{error}");
    }
}
