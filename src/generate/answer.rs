//! Converts a model's reply to the answer that is served and its effects on the run.

use serde_json::Value;

use super::{
    CallContext, ValueOrigins,
    origin::compute_origins,
    pins::ResultPinner,
    reply::{ModelReply, ReplyRejection},
    small_model,
};
use crate::{
    json,
    model::ModelCapability,
    world::{AnswerEffects, ChangeType, RecordKey, RecordKind, Reply, Transaction},
};

/// A validated reply, with its effects on the run and the origin of each value.
#[derive(Debug, Clone)]
pub struct GeneratedAnswer {
    pub reply: Reply,
    pub effects: AnswerEffects,
    pub origins: ValueOrigins,
    /// Under `strict`, JSON Pointers to the values that `external_systems` does not specify.
    pub left_out: Vec<String>,
}

/// Builds the answer for `reply`. Updates `reply` in place, so that the recording equals the
/// served answer.
pub fn build_answer(
    call: CallContext,
    ability: ModelCapability,
    reply: &mut ModelReply,
) -> Result<GeneratedAnswer, ReplyRejection> {
    if ability != ModelCapability::Interprets {
        return small_model::build_answer(call, reply);
    }
    let (tool, run) = (call.bound_call.tool, call.run);
    reply.apply_declared_effect(tool);
    reply.validate(tool, run.scenario.strict, true)?;
    let changes_reported = reply.mutated && reply.changes.is_object();
    let mut transaction = Transaction::new(run.store);
    let patched_keys = apply_changes(reply, &mut transaction);
    if reply.mutated && !changes_reported {
        transaction.mark_bound_records_stale(call.bound_call);
    }
    let (mut pins, is_success) = (Vec::new(), reply.status < 400);
    if is_success && tool.binding.is_some() && !may_have_changed(call, reply) {
        pins = ResultPinner { call, is_capable: true }.apply_pins(&mut reply.result, &transaction);
    }
    // Expectations, handlers and reviewers read the stored records. A capable model does not, so an
    // incorrectly inferred binding cannot change its answers.
    let is_unverified = |key: &RecordKey| match run.store.get_record(key) {
        _ if patched_keys.contains(key) => false,
        _ if tool.binding.is_some() || !run.store.is_declared(&key.kind) => true,
        _ if reply.mutated && !changes_reported => true,
        Some(record) => record.has_unreported_write,
        None => !run.store.is_complete(&key.kind),
    };
    let how = if reply.mutated { ChangeType::Written } else { ChangeType::Seen };
    transaction.override_records_from_result(call.bound_call, &reply.result, how, is_unverified);
    let (mutated, varies) = (reply.mutated, reply.varies);
    Ok(GeneratedAnswer {
        reply: match reply.error.as_str() {
            _ if is_success => {
                Reply { status: tool.get_success_status(), result: reply.result.clone() }
            }
            "" => call.build_error(reply.status, "The call failed"),
            message => call.build_error(reply.status, message),
        },
        effects: AnswerEffects { changes: transaction.changes, mutated, changes_reported, varies },
        origins: if is_success { compute_origins(call, reply, &pins) } else { ValueOrigins::new() },
        left_out: reply.left_out.clone(),
    })
}

/// Returns the keys of the records that `reply.changes` patches.
fn apply_changes(reply: &ModelReply, transaction: &mut Transaction) -> Vec<RecordKey> {
    let mut keys = Vec::new();
    for (kind, records) in
        json::iter_entries(if reply.mutated { &reply.changes } else { &Value::Null })
    {
        for (id, patch) in json::iter_entries(records).filter(|(_, patch)| !patch.is_string()) {
            let key = RecordKey { kind: RecordKind::new(kind), id: id.to_owned() };
            transaction.apply_merge_patch(&key, patch);
            keys.push(key);
        }
    }
    keys
}

/// Whether records may have unreported changes, in which case a pinned value could be stale.
fn may_have_changed(CallContext { bound_call, run }: CallContext, reply: &ModelReply) -> bool {
    reply.varies
        || run.has_clock_moved
        || run.log.has_unreported_changes()
        || run.log.look_up_call(bound_call.tool, bound_call.arguments).0.repeat
}
