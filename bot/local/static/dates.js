// Times are shown in the acting person's zone, not the browser's.

const DAY_SECONDS = 86400;
const UNITS = Object.freeze({ year: 365 * DAY_SECONDS, month: 30 * DAY_SECONDS, day: DAY_SECONDS, hour: 3600, minute: 60 });

export class Calendar {
  #formats = new Map();

  constructor(zone) {
    this.zone = zone;
  }

  time(seconds) {
    return this.#format(seconds, { hour: "numeric", minute: "2-digit" });
  }

  full(seconds) {
    return this.#format(seconds, { dateStyle: "full", timeStyle: "long" });
  }

  /** As `<input type="datetime-local">` writes it. */
  wallClock(seconds) {
    return this.#format(seconds, { dateStyle: "short", timeStyle: "short" }, "sv-SE").replace(" ", "T");
  }

  fromWallClock(text) {
    const asUtc = (wallClock) => Date.parse(`${wallClock}Z`) / 1000;
    const correct = (guess) => guess + asUtc(text) - asUtc(this.wallClock(guess));
    // Twice, because the first guess may fall on the other side of a clock change.
    return correct(correct(asUtc(text)));
  }

  day(seconds) {
    return this.wallClock(seconds).slice(0, 10);
  }

  dayHeading(seconds) {
    const nearby = this.#nearbyDay(seconds);
    if (nearby) return nearby[0].toUpperCase() + nearby.slice(1);
    return this.#format(seconds, { weekday: "long", month: "long", day: "numeric" });
  }

  /** Fills in the template of a `<!date^…>` token. */
  template(seconds, template) {
    const date = (options) => this.#format(seconds, { day: "numeric", year: "numeric", ...options });
    const fields = {
      date: () => date({ month: "long" }),
      date_short: () => date({ month: "short" }),
      date_long: () => date({ month: "long", weekday: "long" }),
      date_num: () => this.day(seconds),
      time: () => this.time(seconds),
      time_secs: () => this.#format(seconds, { timeStyle: "medium" }),
      ago: () => ago(seconds),
    };
    return template.replace(/\{(\w+?)(_pretty)?\}/g, (whole, name, pretty) => {
      if (!Object.hasOwn(fields, name)) return whole;
      return (pretty && this.#nearbyDay(seconds)) || fields[name]();
    });
  }

  #nearbyDay(seconds) {
    const days = (Date.parse(this.day(seconds)) - Date.parse(this.day(Date.now() / 1000))) / 1000 / DAY_SECONDS;
    return ["yesterday", "today", "tomorrow"][days + 1];
  }

  #format(seconds, options, locale) {
    const key = JSON.stringify(options);
    if (!this.#formats.has(key)) this.#formats.set(key, new Intl.DateTimeFormat(locale, { ...options, timeZone: this.zone }));
    return this.#formats.get(key).format(seconds * 1000);
  }
}

function ago(seconds) {
  const ahead = seconds - Date.now() / 1000;
  const [unit, length] = Object.entries(UNITS).find(([, length]) => Math.abs(ahead) >= length) ?? [];
  if (!unit) return ahead > 1 ? "in under a minute" : "just now";
  return new Intl.RelativeTimeFormat("en").format(Math.round(ahead / length), unit);
}
