// Sending commands, and telling the operator what came of them.
import { moment } from "clock";
import { post, save } from "connection";
import { sentence, words } from "format";
import { useEffect, useState } from "hooks";
import { Action } from "steady";
import { html } from "view";

const SHOWN = 10000; // ms
const ALARM_STATES = { acked: "acknowledged", unacked: "not acknowledged", rtn_unacked: "cleared" };
const OFFERS = { replace: "Replace the other label?", force: "Do it anyway?" };

export function useCommands() {
  const [reply, setReply] = useState(null);
  const [given, setGiven] = useState({}); // the id of the label given from each alarm's card
  const [operator, setOperator] = useState(localStorage.operator ?? "");
  useEffect(() => { localStorage.operator = operator; }, [operator]);

  function tell(answer) {
    setReply(answer);
    if (answer.ok) setTimeout(() => setReply((shown) => (shown === answer ? null : shown)), SHOWN);
    return answer;
  }
  async function send(verb, body, card) {
    const answer = await post(`commands/${verb}`, { ...body, by: operator.trim() || undefined });
    const message = inPlainWords(answer, body);
    if (!answer.ok && answer.offer && !body[answer.offer] && confirm(`${message}\n\n${OFFERS[answer.offer]}`)) {
      return send(verb, { ...body, [answer.offer]: true }, card);
    }
    const label = answer.ok && verb === "label" ? answer.id : null;
    if (label && card) setGiven((before) => ({ ...before, [card]: label }));
    return tell({ ...answer, message, label });
  }
  return {
    reply, given, operator, setOperator, send,
    dismiss: () => setReply(null),
    simulate: async (action, fault) => tell(await post(`simulator/${action}`, { fault })),
    download: async (query) => tell(await save(`export?${new URLSearchParams(query)}`)),
  };
}

// The daemon answers in the ids and codes that programs use.
function inPlainWords({ id, message }, { label }) {
  const named = message.replaceAll(`label ${label ?? id}`, "the label")
    .replace(/label [\w-]*\d[\w-]*(, [\w-]*\d[\w-]*)*/g, "another label")
    .replace(/\d{4}-\d\d-\d\dT[\d:]+[+-][\d:]{5}/g, (time) => moment(Date.parse(time) / 1000))
    .replaceAll("=present", "").replace(/\bcase(?=s?\b)/g, "step")
    .replace(/alarm (\S+) is (\w+)/g, (_, alarm, state) => `${words(alarm)} is ${ALARM_STATES[state] ?? state}`);
  return sentence(named.charAt(0).toUpperCase() + named.slice(1));
}

export function Reply({ reply, send, dismiss }) {
  return html`<div role="status">${reply && html`<p class="reply ${reply.ok ? "" : "refused"}">
    ${reply.ok ? "✓ " : "✕ Failed: "}${reply.ok ? sentence(reply.message) : reply.message}
    ${reply.label && html`<${Action} act=${() => send("retract", { label: reply.label })}>Undo<//>`}
    ${!reply.ok && html`<button onClick=${dismiss}>Dismiss</button>`}
  </p>`}</div>`;
}
