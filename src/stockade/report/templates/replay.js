(() => {
  const { minutes, replays, order } = JSON.parse(document.getElementById("replay-data").textContent);
  const [defender, button, slider, status, zones, log] = ["defender", "play", "tick", "status", "zones", "log"].map(
    (name) => document.getElementById("replay-" + name),
  );
  const CHANGES = {
    cleared: ["access", "", "the attacker loses it"],
    user: ["access", "user", "the attacker gains user access"],
    root: ["access", "root", "the attacker gains root"],
    isolated: ["isolated", "isolated", "the defender isolates it"],
    reconnected: ["isolated", "", "the defender reconnects it"],
    blocked: ["blocked", "▮", "the defender blocks traffic to it"],
    unblocked: ["blocked", "", "the defender unblocks it"],
    decoy: ["decoy", "◆"],
    "no decoy": ["decoy", ""],
    done: ["job", ""],
  };
  const add = (parent, tag, className, textContent = "") =>
    parent.appendChild(Object.assign(document.createElement(tag), { className, textContent }));
  let timer = null;

  function draw() {
    const { hosts, events, damage } = replays[defender.value];
    slider.max = damage.length - 1;
    const tick = Number(slider.value);
    const states = hosts.map(() => ({}));
    const lines = [];
    for (const [at, host, what] of events.filter(([at]) => at <= tick)) {
      const ordered = what.startsWith("order ") && ["job", `[${what.slice(6)}]`, `the defender orders: ${what.slice(6)}`];
      const [key, value, line] = CHANGES[what] || ordered || ["alert", at === tick ? "⚠" : "", what];
      states[host][key] = value;
      if (line) lines.push([key, `${at} · ${hosts[host][0]}: ${line}`]);
    }
    zones.replaceChildren();
    const boxes = new Map();
    hosts.forEach(([name, zone, target], place) => {
      if (!boxes.has(zone)) add(boxes.set(zone, add(zones, "div", "box")).get(zone), "b", "", zone);
      const { access, isolated, decoy, blocked, alert, job } = states[place];
      const classes = ["host", target && "target", access, isolated].filter(Boolean).join(" ");
      add(boxes.get(zone), "span", classes, [name, decoy, blocked, alert, job].filter(Boolean).join(" "));
    });
    log.replaceChildren();
    for (const [key, line] of lines.slice(-12).reverse()) add(log, "li", key, line);
    const figure = (number) => number.toLocaleString("en", { maximumSignificantDigits: 4 });
    status.textContent = `Tick ${tick}, hour ${figure((tick * minutes) / 60)}. Damage so far: ${figure(damage[tick])}.`;
  }

  function toggle() {
    timer = timer ? clearInterval(timer) : setInterval(advance, 250);
    button.textContent = timer ? "Pause" : "Play";
    if (timer && slider.value === slider.max) slider.value = 0;
  }

  function advance() {
    slider.stepUp();
    draw();
    if (slider.value === slider.max) toggle();
  }

  for (const name of order) defender.add(new Option(name));
  const { events, damage } = replays[defender.value];
  slider.max = damage.length - 1;
  slider.value = (events.find(([, , what]) => what === "root") || events.find(([, , what]) => what === "user") || [0])[0];
  defender.addEventListener("change", draw);
  slider.addEventListener("input", draw);
  button.addEventListener("click", toggle);
  draw();
})();
