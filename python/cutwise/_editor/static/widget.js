// The editor as an anywidget.

/** Gives each module an address of its own, and points its imports at those of the others. */
function addressOf(name, sources, known) {
  if (!known.has(name)) {
    const linked = sources[name].replace(
      /from "\.\/([\w-]+\.js)"/g,
      (_, other) => `from "${addressOf(other, sources, known)}"`,
    );
    known.set(name, URL.createObjectURL(new Blob([linked], { type: "text/javascript" })));
  }
  return known.get(name);
}

async function render({ model, el }) {
  const addresses = new Map();
  const { mount } = await import(addressOf("editor.js", model.get("_modules"), addresses));
  for (const address of addresses.values()) URL.revokeObjectURL(address);

  // Every view of the widget gets every reply.
  const prefix = Math.random().toString(36);
  const waiting = new Map();
  let count = 0;
  const send = (request) =>
    new Promise((resolve) => {
      count += 1;
      waiting.set(`${prefix} ${count}`, resolve);
      model.send({ id: `${prefix} ${count}`, request });
    });
  const receive = ({ id, reply }) => {
    waiting.get(id)?.(reply);
    waiting.delete(id);
  };
  model.on("msg:custom", receive);

  el.style.display = "block";
  const { store, end } = mount(el, send);
  const catchUp = () =>
    store.queue.then(() => model.get("revision") > store.state?.revision && store.look());
  model.on("change:revision", catchUp);
  return () => {
    model.off("msg:custom", receive);
    model.off("change:revision", catchUp);
    end();
  };
}

export default { render };
