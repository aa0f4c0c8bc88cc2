// The script's time, in milliseconds. It moves only with a tool's answer or a timer.

let began = 0;
let current = 0;
let readings = 0;

export const now = () => current;

export function moveTo(time) {
  current = Math.max(current, time);
}

export function start(time) {
  began = current = time;
  const whole = () => Math.floor(current);
  replaceDate(whole);
  replaceTemporal(whole);
  replaceIntl(whole);
  // Each reading adds a microsecond, so that no duration is zero and a wait for a deadline ends.
  Object.defineProperties(performance, {
    now: { value: () => current - began + ++readings / 1000, configurable: true, writable: true },
    timeOrigin: { value: began, configurable: true },
  });
}

function replaceDate(whole) {
  const Real = Date;
  Real.now = whole;
  globalThis.Date = Real.prototype.constructor = new Proxy(Real, {
    apply: () => new Real(whole()).toString(),
    construct: (_, given, target) => Reflect.construct(Real, given.length ? given : [whole()], target),
  });
}

function replaceTemporal(whole) {
  const { Now, Instant } = Temporal;
  Now.instant = () => Instant.fromEpochMilliseconds(whole());
  Now.zonedDateTimeISO = (zone = Now.timeZoneId()) => Now.instant().toZonedDateTimeISO(zone);
  Now.plainDateTimeISO = (zone) => Now.zonedDateTimeISO(zone).toPlainDateTime();
  Now.plainDateISO = (zone) => Now.zonedDateTimeISO(zone).toPlainDate();
  Now.plainTimeISO = (zone) => Now.zonedDateTimeISO(zone).toPlainTime();
}

// With no date, these read the machine's clock.
function replaceIntl(whole) {
  const { prototype } = Intl.DateTimeFormat;
  const { get } = Object.getOwnPropertyDescriptor(prototype, "format");
  const { formatToParts } = prototype;
  Object.defineProperty(prototype, "format", {
    get() {
      const format = get.call(this);
      return (date = whole()) => format(date);
    },
  });
  prototype.formatToParts = function (date = whole()) {
    return formatToParts.call(this, date);
  };
}
