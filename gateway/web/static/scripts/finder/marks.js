// A person's answers, as the server takes them.

/** One that was clicked has only a nominal box, and one that was dragged over has a true one. */
function markOf({ answer, thing: { source, x, y, box, outline, isArea, isDragged } }) {
  // A "no" with an object's outline would also rule out the true things under it.
  const isShaped = answer === "yes" || isArea;
  return { answer, source, x, y, ...(isShaped && (isDragged ? { width: box.width, height: box.height } : { outline })) };
}

function checked({ source, box: { x, y, width, height } }) {
  return { answer: "checked", source, x: x + width / 2, y: y + height / 2, width, height };
}

export const marksOf = (steps) => steps.flatMap(({ answers, square }) => [...answers.map(markOf), ...(square ? [checked(square)] : [])]);
