// Keys that work anywhere in the window.

const TAKES_TYPING = "input, textarea, select, [role=menu]";

export function listenForKeys({ focusComposer, stepConversation, dismiss }) {
  document.addEventListener("keydown", (event) => {
    if (event.isComposing || document.querySelector("dialog[open], .menu")) return;
    const step = event.altKey && { ArrowUp: -1, ArrowDown: 1 }[event.key];
    const isCharacter = /^\S$/u.test(event.key) && !(event.ctrlKey || event.metaKey || event.altKey);
    if (step) {
      event.preventDefault();
      stepConversation(step);
    } else if (event.key === "Escape") dismiss();
    // The character lands wherever the focus is once this handler returns.
    else if (isCharacter && !event.target.closest(TAKES_TYPING)) focusComposer();
  });
}
