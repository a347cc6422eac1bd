// The current user's name and role. The server enforces roles; pages only hide forbidden actions.

const { role, name } = document.body.dataset;

export const caller = {
  /** Undefined if the server requires no token. */
  name,
  canEdit: role !== "reviewer",
  isOwner: role === "owner",
};
