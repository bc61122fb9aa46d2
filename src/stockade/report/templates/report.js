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
addEventListener("beforeprint", () => document.querySelectorAll("details.target").forEach((each) => (each.open = true)));
