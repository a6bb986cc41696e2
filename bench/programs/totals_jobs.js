export function total(csv) {
  const totals = {};
  for (const line of csv.split("\n")) {
    const [_order, _date, _customer, product, units, price, status] = line.split(",");
    if (status !== "paid") continue;
    const sum = totals[product] ??= { units: 0, cents: 0 };
    sum.units += Number(units);
    // Whole cents add up to the same in any order.
    sum.cents += Number(units) * Math.round(Number(price) * 100);
  }
  return totals;
}
