// The data token: taken out of the address, and kept for this tab alone so that a reload works.

const KEY = `watchbill:${location.pathname}`;
let held = null;

export function keepToken(token) {
  held = token;
  try {
    if (token) sessionStorage.setItem(KEY, token);
    else sessionStorage.removeItem(KEY);
  } catch {
    // Where storage is blocked, it lasts until the page is closed.
  }
}

export function currentToken() {
  try {
    return held ?? sessionStorage.getItem(KEY);
  } catch {
    return null;
  }
}

/** The token in a link, or null. */
export function tokenIn(link) {
  const { hash, search } = new URL(link, location.href);
  return new URLSearchParams(hash.slice(1)).get("token") ?? new URLSearchParams(search).get("token");
}

export function takeTokenFromAddress() {
  const token = tokenIn(location.href);
  if (token === null) return;
  if (token) keepToken(token);
  history.replaceState(null, "", location.pathname);
}
