// Starts the page. embed.sh joins the modules into one script, so no two may share a top-level name.
import { addChart } from "./chart.js";
import { addControls } from "./controls.js";
import { loadProfile } from "./data.js";
import { addDetails } from "./details.js";
import { part } from "./dom.js";
import { addGraph } from "./graph.js";
import { Store } from "./store.js";
import { Table } from "./table.js";
import { Timeline } from "./timeline.js";

async function startPage() {
    const dark = matchMedia("(prefers-color-scheme: dark)");
    const theme = () => (dark.matches ? "dark" : "light");
    document.documentElement.dataset.theme = theme();
    const store = new Store(await loadProfile(part("payload").textContent ?? ""), theme());
    part("payload").remove();
    part("loading").hidden = true;
    part("app").hidden = false;

    // Each adds its view in this order, and a view's size depends on those before it.
    addControls(store);
    if (store.profile.timed) new Timeline(store);
    addGraph(store);
    addChart(store);
    new Table(store);
    addDetails(store);
    store.draw();

    dark.addEventListener("change", () => store.set({ theme: theme() }));
    let observed = false;
    new ResizeObserver(() => {
        if (observed) store.set({ size: store.state.size + 1 });
        observed = true;
    }).observe(part("panels"));
    document.body.dataset.ready = "";
}

startPage().catch((error) => {
    part("loading").hidden = false;
    part("loading").textContent = `This page cannot be shown: ${error}. Export it again.`;
    document.body.dataset.failed = "";
    throw error;
});
