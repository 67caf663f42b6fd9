const answers = [...document.querySelectorAll(".answer")];
const [search, show, shown] = ["search", "show", "shown"].map((id) => document.getElementById(id));

function filter() {
  const words = search.value.trim().toLowerCase();
  for (const answer of answers) {
    const wanted = !show.value || answer.dataset.kinds.split(" ").includes(show.value);
    answer.hidden = !(wanted && (!words || answer.textContent.toLowerCase().includes(words)));
  }
  shown.textContent = `${answers.filter((answer) => !answer.hidden).length} of ${answers.length}`;
}

search.addEventListener("input", filter);
show.addEventListener("change", filter);
filter();
