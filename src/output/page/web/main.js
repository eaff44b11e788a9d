// Starts the page. embed.sh joins the modules into one script, so no two may share a top-level name.
import { addAddress } from "./address.js";
import { addChart } from "./chart.js";
import { addControls } from "./controls.js";
import { loadProfile } from "./data.js";
import { addDetails } from "./details.js";
import { byId, part } from "./dom.js";
import { addFilters } from "./filters.js";
import { addGraph } from "./graph.js";
import { addSource } from "./source.js";
import { Store } from "./store.js";
import { Table } from "./table.js";
import { Timeline } from "./timeline.js";

async function startPage() {
    // A copy that the browser saved holds the elements as they were then, so all are made afresh.
    delete document.body.dataset.ready;
    part("root").replaceChildren(byId("parts", HTMLTemplateElement).content.cloneNode(true));
    const store = new Store(await loadProfile(part("payload").textContent ?? ""));
    part("loading").hidden = true;
    part("app").hidden = false;

    // Each adds its view in this order, and a view's size depends on those before it.
    addAddress(store);
    addControls(store);
    addFilters(store);
    if (store.profile.timed) new Timeline(store);
    addGraph(store);
    addChart(store);
    new Table(store);
    addSource(store);
    addDetails(store);
    store.draw();

    store.dark.addEventListener("change", () => store.set({}));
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
