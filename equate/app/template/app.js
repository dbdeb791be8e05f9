// What the kernel cannot do: say that it is gone, and hide results that it has yet to withdraw.
(() => {
  window.voila_process = () => window.update_loading_text(0, 0, "Starting…");

  function showLost(lost) {
    document.getElementById("equate-lost").hidden = !lost;
    document.getElementById("rendered_cells").inert = lost;
    document.getElementById("loading")?.remove();
  }

  function watchConnection(kernel) {
    // A restarted kernel connects again, but knows nothing of this page's widgets.
    let ended = false;
    const update = () => showLost(ended || kernel.connectionStatus !== "connected");
    kernel.connectionStatusChanged.connect(update);
    kernel.statusChanged.connect((_, status) => {
      if (["autorestarting", "restarting", "dead"].includes(status)) {
        ended = true;
        update();
      }
    });
  }

  function watchInputs(kernel) {
    let editing = false;
    for (const type of ["pointerdown", "keydown", "input"]) {
      const note = (event) => (editing = Boolean(event.target.closest?.(".equate-inputs")));
      document.addEventListener(type, note, true);
    }
    const unanswered = new Set();
    kernel.anyMessage.connect((_, { msg, direction }) => {
      if (direction === "send" && editing && msg.header.msg_type === "comm_msg") {
        unanswered.add(msg.header.msg_id);
      } else if (msg.content.execution_state === "idle") {
        unanswered.delete(msg.parent_header.msg_id);
      }
      document.body.classList.toggle("equate-changed", unanswered.size > 0);
    });
  }

  new MutationObserver(() => {
    // The list for a column has plain text above it, which ipywidgets cannot make its label.
    const lists = ".equate-field > .widget-html + .widget-dropdown > select:not([aria-label])";
    for (const list of document.querySelectorAll(lists)) {
      const label = list.closest(".equate-field").querySelector("strong");
      if (label) list.setAttribute("aria-label", label.textContent);
    }
    // A download that the kernel made on request starts as soon as its link appears.
    const link = document.querySelector("a[data-start]");
    link?.removeAttribute("data-start");
    link?.click();
  }).observe(document.body, { childList: true, subtree: true });

  // Voilà has no event for the moment when it connects. Until then, ask whether it still can.
  async function start() {
    while (!window.jupyterapp?.widgetManager?.kernel) {
      const config = document.getElementById("jupyter-config-data");
      const path = config ? `/api/kernels/${JSON.parse(config.text).kernelId}` : "/voila/static/voila.js";
      const answer = await fetch(path, { cache: "no-cache" }).catch(() => null);
      if (!answer?.ok) return showLost(true);
      await new Promise((done) => setTimeout(done, 250));
    }
    watchConnection(window.jupyterapp.widgetManager.kernel);
    watchInputs(window.jupyterapp.widgetManager.kernel);
  }
  start();
})();
