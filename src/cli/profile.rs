//! `mockwright profile`: builds traffic profiles from logs, and prints them for review.

use std::path::{Path, PathBuf};

use indexmap::IndexMap;
use serde_json::json;

use super::{
    exit::{CliError, Exit},
    flags::GlobalFlags,
    output,
    profile_logs::{LogFlags, report_skipped_entries},
};
use crate::{
    file::suggest_name,
    profile::{self, BuildOutput, KeepCandidate, KeepCandidateKind, Profile},
    project::Project,
};

type ProfilesByTool = IndexMap<String, Profile>;

#[derive(clap::Subcommand)]
pub enum ProfileCommand {
    /// Build a profile of each tool from logs of real calls.
    Build {
        #[command(flatten)]
        logs: LogFlags,
        /// The output directory. Defaults to the project's traffic_profiles.
        #[arg(long, short, value_name = "FOLDER")]
        out: Option<PathBuf>,
    },
    /// List the values that `profile build` omits and that may be safe to keep. Writes no files.
    Suggest {
        #[command(flatten)]
        logs: LogFlags,
        /// Also print values outside the vocabulary, which may contain personal data.
        #[arg(long)]
        reveal: bool,
    },
    /// List every literal value in profiles, for review.
    Show {
        /// Tool names, files or directories. Defaults to the project's profiles.
        profiles: Vec<PathBuf>,
    },
    /// Show how traffic has drifted: new fields, changed types, new errors.
    Diff {
        /// The old profile file or directory. Defaults to the project's profiles.
        old: Option<PathBuf>,
        /// The new profile file or directory. Defaults to a new build from the project's sources.
        new: Option<PathBuf>,
        /// Exit with code 100 if any profile has drifted.
        #[arg(long)]
        check: bool,
    },
}

pub fn execute_command(command: ProfileCommand, globals: &GlobalFlags) -> Result<Exit, CliError> {
    let project = globals.load_project()?;
    match command {
        ProfileCommand::Build { logs, out } => {
            let (build_output, default_directory) =
                (logs.build_profiles(&project)?, project.root.join(profile::PROFILES_DIRECTORY));
            if out.as_ref().is_none_or(|out| *out == default_directory) {
                project.back_up_replaced_profiles(&build_output.profiles)?;
            }
            save_profiles(&build_output, &out.unwrap_or(default_directory), globals)
        }
        ProfileCommand::Suggest { logs, reveal } => {
            print_suggestions(&logs.build_profiles(&project)?, reveal, globals)
        }
        ProfileCommand::Show { profiles } => print_literals(&profiles, &project, globals),
        ProfileCommand::Diff { old, new, check } => {
            let old = old.map_or_else(
                || get_project_profiles(&project),
                |old| load_profiles(&old, &project),
            )?;
            let new = new.map_or_else(
                || build_project_profiles(&project),
                |new| load_profiles(&new, &project),
            )?;
            let has_drifted = print_drift(&old, &new, globals);
            Ok(if check && has_drifted { Exit::CheckFailed } else { Exit::Success })
        }
    }
}

fn save_profiles(
    build_output: &BuildOutput,
    output_directory: &Path,
    globals: &GlobalFlags,
) -> Result<Exit, CliError> {
    let files = profile::save_profiles(output_directory, &build_output.profiles)?;
    let written = build_output.profiles.iter().zip(&files);
    if globals.json {
        let to_json = |(profile, file): (&Profile, _)| json!({"tool": profile.tool, "calls": profile.calls, "file": file});
        let profiles: Vec<_> = written.map(to_json).collect();
        output::print_json(
            &json!({"profiles": profiles, "skipped": build_output.skipped, "undated": build_output.undated, "without_subject": build_output.without_subject}),
        );
    } else if !files.is_empty() {
        let format_row = |(profile, file): (&Profile, &PathBuf)| {
            let errors: u64 = profile.errors.iter().map(|error| error.calls).sum();
            [
                profile.tool.clone(),
                profile.calls.to_string(),
                errors.to_string(),
                file.display().to_string(),
            ]
        };
        output::print_table(["TOOL", "CALLS", "ERRORS", "FILE"], written.map(format_row));
    }
    report_skipped_entries(build_output)?;
    let calls = build_output.profiles.iter().map(|profile| profile.calls as usize).sum();
    let (profiles, calls) =
        (output::format_count(files.len(), "profile"), output::format_count(calls, "call"));
    output::print_note(format_args!(
        "{profiles} from {calls}. `profile show` lists their values, and `profile suggest` lists the omitted values."
    ));
    Ok(Exit::Success)
}

fn print_suggestions(
    build_output: &BuildOutput,
    reveal: bool,
    globals: &GlobalFlags,
) -> Result<Exit, CliError> {
    let select_visible = |candidate: &KeepCandidate| {
        let withheld = candidate.withheld.iter().filter(|_| reveal);
        let texts: Vec<_> = candidate.shown.iter().chain(withheld).cloned().collect();
        (texts, if reveal { 0 } else { candidate.withheld.len() })
    };
    if globals.json {
        let to_json = |candidate: &KeepCandidate| {
            let (values, withheld) = select_visible(candidate);
            json!({"kind": candidate.kind, "path": candidate.path, "values": values, "withheld": withheld})
        };
        output::print_json(&build_output.candidates.iter().map(to_json).collect::<Vec<_>>());
    } else if !build_output.candidates.is_empty() {
        let rows = build_output
            .candidates
            .iter()
            .flat_map(|candidate| format_candidate_rows(candidate, select_visible(candidate)));
        output::print_table(["KEEP WITH", "WHERE", "SEEN"], rows);
    }
    // Omitted tool names are also candidates, so a build with no profiles is an error only if
    // `candidates` is empty.
    report_skipped_entries(build_output)
        .or_else(|error| if build_output.candidates.is_empty() { Err(error) } else { Ok(()) })?;
    let candidates = output::format_count(build_output.candidates.len(), "candidate");
    output::print_note(format_args!(
        "{candidates}. Add those that contain no personal data to `profiles.keep`."
    ));
    Ok(Exit::Success)
}

fn format_candidate_rows(
    candidate: &KeepCandidate,
    (mut texts, withheld): (Vec<String>, usize),
) -> Vec<[String; 3]> {
    texts.extend((withheld > 0).then(|| format!("({withheld} hidden; --reveal shows them)")));
    let (flag, lines) = match candidate.kind {
        KeepCandidateKind::Field => ("--keep", vec![texts.join(", ")]),
        KeepCandidateKind::Word => ("--keep-word", vec![texts.join(", ")]),
        KeepCandidateKind::Message => ("--keep-message", texts),
    };
    lines.into_iter().map(|line| [flag.to_owned(), candidate.path.clone(), line]).collect()
}

fn print_literals(
    names: &[PathBuf],
    project: &Project,
    globals: &GlobalFlags,
) -> Result<Exit, CliError> {
    let mut profiles =
        if names.is_empty() { get_project_profiles(project)? } else { ProfilesByTool::new() };
    for name in names {
        profiles.extend(load_profiles(name, project)?);
    }
    if globals.json {
        let to_json =
            |profile: &Profile| json!({"tool": profile.tool, "literals": profile.list_literals()});
        output::print_json(&profiles.values().map(to_json).collect::<Vec<_>>());
        return Ok(Exit::Success);
    }
    for profile in profiles.values() {
        output::print_line(output::apply_style(output::BOLD, profile.format_label()));
        for literal in profile.list_literals() {
            let location = [literal.answer, literal.path].join(" ");
            let line =
                format!("  {} {}: {}", location.trim(), literal.kind, literal.texts.join(" | "));
            output::print_line(output::sanitize_text(line));
        }
    }
    Ok(Exit::Success)
}

fn print_drift(old: &ProfilesByTool, new: &ProfilesByTool, globals: &GlobalFlags) -> bool {
    let drift = profile::diff_profiles(old, new);
    if globals.json {
        output::print_json(&drift);
    } else {
        drift.iter().for_each(|change| output::print_line(output::sanitize_text(change)));
        output::print_note(output::format_count(drift.len(), "change"));
    }
    !drift.is_empty()
}

fn get_project_profiles(project: &Project) -> Result<ProfilesByTool, CliError> {
    require_profiles(
        project.definitions.profiles.clone(),
        &project.root.join(profile::PROFILES_DIRECTORY),
    )
}

fn build_project_profiles(project: &Project) -> Result<ProfilesByTool, CliError> {
    let build_output = LogFlags::default().build_profiles(project)?;
    report_skipped_entries(&build_output)?;
    Ok(build_output.profiles.into_iter().map(to_keyed_entry).collect())
}

/// Loads the profiles in the directory or file `name`, or the project's profile of that tool.
fn load_profiles(name: &Path, project: &Project) -> Result<ProfilesByTool, CliError> {
    let (project_profiles, tool) = (&project.definitions.profiles, name.to_string_lossy());
    match project_profiles.get(&*tool) {
        _ if name.is_dir() => require_profiles(profile::load_profiles(name)?, name),
        _ if name.exists() => Ok([to_keyed_entry(Profile::load(name)?)].into()),
        Some(profile) => Ok([to_keyed_entry(profile.clone())].into()),
        None => {
            let hint = suggest_name(&tool, project_profiles.keys().map(String::as_str));
            let hint = hint.map(|hint| format!("; {hint}")).unwrap_or_default();
            Err(CliError::Usage(format!(
                "`{tool}` is not a file, a directory or a profiled tool{hint}"
            )))
        }
    }
}

fn require_profiles(
    profiles: ProfilesByTool,
    directory: &Path,
) -> Result<ProfilesByTool, CliError> {
    let message = || format!("no profiles in {}; `profile build` writes them", directory.display());
    if profiles.is_empty() { Err(CliError::Usage(message())) } else { Ok(profiles) }
}

fn to_keyed_entry(profile: Profile) -> (String, Profile) {
    (profile.tool.clone(), profile)
}
