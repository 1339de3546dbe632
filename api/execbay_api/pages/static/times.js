// Times in the reader's own zone and language.

const UNITS = [["year", 365 * 86400], ["month", 30 * 86400], ["day", 86400], ["hour", 3600], ["minute", 60]];
const relativeFormat = new Intl.RelativeTimeFormat("en");

function relative(moment) {
  const seconds = (moment - Date.now()) / 1000;
  // A unit serves from one and a half of it, since "in 1 day" would be too rough for 35 hours.
  const [unit, length] = UNITS.find(([, each]) => Math.abs(seconds) >= 1.5 * each) ?? UNITS.at(-1);
  if (Math.abs(seconds) < 60) return seconds > 5 ? "in under a minute" : "just now";
  return relativeFormat.format(Math.round(seconds / length), unit);
}

function local(moment) {
  const isToday = moment.toDateString() === new Date().toDateString();
  const isNear = Math.abs(moment - Date.now()) < 2 * 86400e3;
  return moment.toLocaleString([], { dateStyle: isToday ? undefined : "medium", timeStyle: isNear ? "short" : undefined });
}

export function localizeTimes(root) {
  for (const time of root.querySelectorAll("time")) {
    const moment = new Date(time.dateTime);
    const text = "relative" in time.dataset ? relative(moment) : local(moment);
    if (time.textContent !== text) time.textContent = text;
    time.title = moment.toLocaleString();
  }
}
