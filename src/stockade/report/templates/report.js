const choice = document.getElementById("plan");

function showPlan() {
  document.getElementById("map").classList.toggle("one-plan", choice.value !== "");
  for (const part of document.querySelectorAll("#map [data-plans]")) {
    part.classList.toggle("on", choice.value !== "" && part.dataset.plans.split(" ").includes(choice.value));
  }
}

if (choice) {
  choice.addEventListener("change", showPlan);
  addEventListener("pageshow", showPlan); // A browser restores the choice when it goes back.
}

const plans = [...document.querySelectorAll("details.target")];
if (plans.length >= FEWEST_FILTERED) addFilter(plans[0], plans);

// On paper, the cheapest plans are open and the rest take a line each.
addEventListener("beforeprint", () => {
  const closed = plans.filter((each) => !each.hidden).slice(0, 10).filter((each) => !each.open);
  closed.forEach((each) => (each.open = true));
  addEventListener("afterprint", () => closed.forEach((each) => (each.open = false)), { once: true });
});
