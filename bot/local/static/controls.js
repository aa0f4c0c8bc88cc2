// Block Kit's interactive elements.
//
// Each is drawn from `{element, value, label, scene, send, sendSoon}`. `send(value)` resolves to false when
// the person backs out of the element's confirm dialog.

import { fill, h, uniqueId } from "./dom.js";
import { withEmoji } from "./emoji.js";
import { textObject } from "./mrkdwn.js";
import { iconButton, openMenu } from "./overlays.js";

const DRAWERS = Object.freeze({
  button,
  overflow,
  static_select: select,
  users_select: select,
  conversations_select: select,
  multi_static_select: multiSelect,
  multi_users_select: multiSelect,
  multi_conversations_select: multiSelect,
  radio_buttons: ticks,
  checkboxes: ticks,
  plain_text_input: textField,
  number_input: textField,
  datepicker: picker,
  timepicker: picker,
  datetimepicker: picker,
});

export function drawControl(control) {
  return DRAWERS[control.element.type](control);
}

/** For messages, where the server holds no values. */
export function initialValue(element) {
  const preset = Object.entries(element).find(([key]) => key.startsWith("initial_"))?.[1];
  const bare = (entry) => entry?.value ?? entry;
  return Array.isArray(preset) ? preset.map(bare) : bare(preset);
}

function button({ element, send }) {
  const node = h(
    "button.button",
    { type: "button", class: element.style, "aria-label": element.accessibility_label },
    withEmoji(element.text.text),
    element.url && h("span.outward", { "aria-hidden": "true" }, "↗"),
  );
  node.onclick = async () => {
    if (node.ariaBusy) return;
    node.ariaBusy = "true";
    await send(null, { url: element.url });
    node.ariaBusy = null;
  };
  return node;
}

function overflow({ element, send }) {
  const items = element.options.map((option) => ({
    content: h("span", {}, withEmoji(option.text.text), option.description && h("small", {}, option.description.text)),
    choose: () => send(option.value, { url: option.url }),
  }));
  const node = iconButton("more", "More options", () => openMenu(node, "Options", items), { "aria-haspopup": "menu" });
  node.classList.add("outlined");
  return node;
}

/** Groups of `{value, text}`. */
function choices(element, { directory }) {
  const person = (user) => ({ value: user.id, text: `${user.real_name} (@${user.name})` });
  if (element.type.includes("users")) return [{ options: directory.people.map(person) }];
  if (element.type.includes("conversations")) {
    const { include = ["public", "private", "im"], exclude_external_shared_channels: ownOnly } = element.filter ?? {};
    const channels = directory.channels
      .filter((channel) => include.includes(channel.is_private ? "private" : "public"))
      .filter((channel) => !channel.is_archived && !(ownOnly && channel.is_ext_shared))
      .map((channel) => ({ value: channel.id, text: `${channel.is_private ? "🔒 " : "#"}${channel.name}` }));
    const people = include.includes("im") ? directory.people.map(person) : [];
    return [
      { label: "Channels", options: channels },
      { label: "People", options: people },
    ];
  }
  return (element.option_groups ?? [element]).map((group) => ({
    label: group.label?.text,
    options: group.options.map(({ value, text, description }) => ({ value, text: withEmoji(text.text), description: description?.text })),
  }));
}

function optionNodes(groups, leftOut = []) {
  const draw = ({ value, text, description }) => h("option", { value, "data-description": description }, text);
  return groups.map(({ label, options }) => {
    const nodes = options.filter(({ value }) => !leftOut.includes(value)).map(draw);
    return label && nodes.length ? h("optgroup", { label }, nodes) : nodes;
  });
}

function nameOf(value, groups, { directory }) {
  return groups.flatMap(({ options }) => options).find((option) => option.value === value)?.text ?? directory.placeName(value);
}

function select({ element, value, label, optional, scene, send }) {
  const groups = choices(element, scene);
  const prompt = h("option", { value: "", hidden: !optional }, element.placeholder?.text ?? "Select an option");
  const node = h("select.field", { "aria-label": label }, prompt, optionNodes(groups));
  if (value && ![...node.options].some((option) => option.value === value)) {
    node.append(h("option", { value }, nameOf(value, groups, scene)));
  }
  let held = (node.value = value ?? "");
  node.onchange = async () => {
    if (await send(node.value)) held = node.value;
    else node.value = held;
  };
  return node;
}

function multiSelect({ element, value, label, scene, send }) {
  const groups = choices(element, scene);
  const chips = h("span.chips");
  const adder = h("select", { "aria-label": label, onchange: () => change([...held, adder.value]) });
  let held;

  function show(values) {
    held = values;
    const chip = (entry) => {
      const name = nameOf(entry, groups, scene);
      const remove = () => {
        adder.focus();
        change(held.filter((other) => other !== entry));
      };
      return h("span.chip", {}, name, iconButton("close", `Remove ${name}`, remove));
    };
    const isFull = held.length >= (element.max_selected_items ?? Infinity);
    const prompt = held.length ? "Add…" : (element.placeholder?.text ?? "Select options");
    fill(chips, held.map(chip));
    fill(adder, h("option", { value: "", hidden: true }, isFull ? "" : prompt), !isFull && optionNodes(groups, held));
    adder.value = "";
  }

  async function change(values) {
    const before = held;
    show(values);
    if (!(await send(values))) show(before);
  }

  show(value ?? []);
  return h("div.field.multi", {}, chips, adder);
}

function ticks({ element, value, label, scene, send }) {
  const isRadio = element.type === "radio_buttons";
  const name = uniqueId();
  const inputs = element.options.map((option) => h("input", { type: isRadio ? "radio" : "checkbox", name, value: option.value }));
  const show = (values) => inputs.forEach((input) => (input.checked = values.includes(input.value)));
  let held = [value ?? []].flat();
  show(held);

  async function onchange() {
    const picked = inputs.filter((input) => input.checked).map((input) => input.value);
    if (await send(picked)) held = picked;
    else show(held);
  }

  const rows = element.options.map(({ text, description }, index) =>
    h("label.tick", {}, inputs[index], h("div", {}, textObject(text, scene), description && h("small", {}, textObject(description, scene)))),
  );
  return h("div.ticks", { role: isRadio ? "radiogroup" : "group", "aria-label": label, onchange }, rows);
}

function textField({ element, value, label, dispatches, send, sendSoon }) {
  const triggers = dispatches ? (element.dispatch_action_config?.trigger_actions_on ?? ["on_enter_pressed"]) : [];
  const node = element.multiline
    ? h("textarea.field", { rows: 4, "aria-label": label })
    : h("input.field", { type: "text", autocomplete: "off", "aria-label": label });
  if (element.type === "number_input") node.inputMode = element.is_decimal_allowed ? "decimal" : "numeric";
  node.value = value ?? "";
  node.oninput = () => sendSoon(node.value, { quietly: !triggers.includes("on_character_entered") });
  node.onkeydown = (event) => {
    if (event.key !== "Enter" || event.shiftKey || event.isComposing || !triggers.includes("on_enter_pressed")) return;
    event.preventDefault();
    send(node.value);
  };
  return node;
}

function picker({ element, value, label, scene: { calendar }, send }) {
  const isMoment = element.type === "datetimepicker";
  const type = isMoment ? "datetime-local" : element.type.replace("picker", "");
  const input = h("input.field", { type, "aria-label": label, max: isMoment ? "2200-01-01T00:00" : type === "date" && "9999-12-31" });
  let held = (input.value = (value && isMoment ? calendar.wallClock(value) : value) ?? "");
  input.onchange = async () => {
    // A year is reported digit by digit while it is typed.
    if (type !== "time" && input.value && input.value < "1971") return;
    if (await send(input.value && isMoment ? calendar.fromWallClock(input.value) : input.value)) held = input.value;
    else input.value = held;
  };
  const zone = isMoment ? calendar.zone : element.timezone;
  return h("div.picker", {}, input, zone && h("small", {}, zone));
}
