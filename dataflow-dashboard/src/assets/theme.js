// The choice between light and dark, which the browser keeps.

import { byId } from "./dom.js";

const KEY = "dataflow-theme";
const [button, system] = [byId("theme"), matchMedia("(prefers-color-scheme: dark)")];
const page = document.documentElement.dataset;

const isDark = () => (page.theme ? page.theme === "dark" : system.matches);
const mark = () => button.setAttribute("aria-pressed", `${isDark()}`);

/** @returns {Storage | null} */
function storage() {
  try {
    return localStorage;
  } catch {
    // The browser blocks it, so the choice lasts as long as the page.
    return null;
  }
}

button.addEventListener("click", () => {
  page.theme = isDark() ? "light" : "dark";
  mark();
  storage()?.setItem(KEY, page.theme);
});
system.addEventListener("change", mark);
page.theme = storage()?.getItem(KEY) ?? "";
mark();
