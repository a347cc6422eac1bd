// Dialog for saving a traced call as a case of a mock set.

import { api, encodePath } from "../lib/api.js";
import { generateId, h } from "../lib/dom.js";
import { renderCheckbox, renderField, showToast } from "../ui/controls.js";
import { openDialog } from "../ui/dialog.js";

/** @param {Api.Trace} trace @param {Api.TracedCall} call */
export async function saveAsCase(trace, call) {
  /** @type {Api.MockSetList} */
  const { mock_sets } = await api.get("/api/mock-sets");
  const sharedSets = mock_sets.filter((set) => !set.scenario);
  const setNameDatalist = h(
    "datalist",
    { id: generateId() },
    sharedSets.map((set) => h("option", { value: set.name })),
  );
  const setNameInput = h("input", { list: setNameDatalist.id, required: true, autocomplete: "off" });
  const labelInput = h("input", { autocomplete: "off" });
  const request = { call: call.call, keep_live: false };
  const mayContainLiveData = trace.calls.some(({ outcome }) => outcome === "live" || outcome === "client");
  const onConfirm = async () => {
    const body = {
      ...request,
      set: { name: setNameInput.value.trim() },
      label: labelInput.value.trim() || null,
    };
    /** @type {Api.StoredDefinition} */
    const saved = await api.post(encodePath`/api/runs/${trace.id}/case`, body);
    showToast(`Saved in \`${saved.file}\``);
  };
  const body = [
    h(
      "p.muted",
      `Calls of ${call.tool} with these arguments will get this answer, in every scenario that uses the set.`,
    ),
    renderField("Mock set", setNameInput, "A new name makes a new set."),
    setNameDatalist,
    renderField("Label", labelInput),
    mayContainLiveData &&
      renderCheckbox("Save it even if it holds real data, which then goes into git", false, (keep_live) =>
        Object.assign(request, { keep_live }),
      ),
  ];
  openDialog("Save as a case", body, { label: "Save", onConfirm });
}
