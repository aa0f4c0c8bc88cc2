// What could finish the word before the caret.

const BROADCASTS = Object.freeze({ here: "Notify everyone online here", channel: "Notify everyone in this channel" });

/** Returns `{start, word, candidates}`. A candidate is `{text, detail}`, and may have a `hint` or a `user`. */
export function completions(beforeCaret, directory, { inThread }) {
  const word = beforeCaret.match(/^\/\S*$|(?<=^|[\s(,])[@#][\w.-]*$/)?.[0] ?? "";
  const offered = word[0] === "/" && inThread ? [] : candidatesFor(word[0], directory);
  const candidates = offered.filter(({ text }) => text.startsWith(word.toLowerCase()));
  return { start: beforeCaret.length - word.length, word, candidates };
}

function candidatesFor(sigil, directory) {
  switch (sigil) {
    case "/":
      return directory.commands.map(({ command, description, usage_hint }) => ({ text: command, detail: description, hint: usage_hint }));
    case "#":
      return directory.channels.map((channel) => ({ text: `#${channel.name}`, detail: channel.topic.value }));
    case "@":
      return [
        ...[...directory.people, directory.bot].map((user) => ({ text: `@${user.name}`, detail: user.real_name, user })),
        ...directory.groups.map((group) => ({ text: `@${group.handle}`, detail: `${group.name} (user group)` })),
        ...Object.entries(BROADCASTS).map(([name, detail]) => ({ text: `@${name}`, detail })),
      ];
    default:
      return [];
  }
}
