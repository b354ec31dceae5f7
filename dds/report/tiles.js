// Street tiles under a map. Its chart is true in distance and bearing from its middle, and tiles are in Web Mercator.

const [EARTH_KM, MIDDLE, RADIANS] = [6371.0088, 65535 / 2, Math.PI / 180];
const { sin, cos } = Math;

function toChart({ origin, step_km }, lat, lng) {
  const [from, east] = [origin[0] * RADIANS, lng - origin[1] * RADIANS];
  const [x, y] = [cos(lat) * sin(east), cos(from) * sin(lat) - sin(from) * cos(lat) * cos(east)];
  const angle = Math.atan2(Math.hypot(x, y), sin(from) * sin(lat) + cos(from) * cos(lat) * cos(east));
  const steps = (EARTH_KM / step_km) * (angle ? angle / sin(angle) : 1);
  return [MIDDLE + steps * x, MIDDLE - steps * y];
}

/** Latitude and longitude, in radians. */
function fromChart({ origin, step_km }, x, y) {
  const from = origin[0] * RADIANS;
  const [angle, bearing] = [
    (Math.hypot(x - MIDDLE, y - MIDDLE) * step_km) / EARTH_KM,
    Math.atan2(x - MIDDLE, MIDDLE - y),
  ];
  const [east, north] = [sin(angle) * sin(bearing), sin(angle) * cos(bearing)];
  return [
    Math.asin(sin(from) * cos(angle) + cos(from) * north),
    origin[1] * RADIANS + Math.atan2(east, cos(from) * cos(angle) - sin(from) * north),
  ];
}

/** The tiles that cover a view of so many pixels, each as an address and the transform that lays it on the chart. */
function tilesOf(map, { x, y }, pixel, width, height) {
  const [lat, lng] = fromChart(map, x, y);
  const worldPixels = (2 * Math.PI * EARTH_KM * cos(lat)) / (pixel * map.step_km);
  const zoom = Math.min(Math.max(Math.round(Math.log2(worldPixels / 256)), 2), 18);
  const count = 2 ** zoom;
  const corner = (column, row) =>
    toChart(map, Math.atan(Math.sinh(Math.PI * (1 - (2 * row) / count))), Math.PI * ((2 * column) / count - 1));
  const around = (middle, pixels) => {
    const [first, last] = [-1, 1].map((side) => Math.floor(count * (middle + (side * 0.52 * pixels) / worldPixels)));
    return Array.from({ length: last - first + 1 }, (_, i) => first + i);
  };
  const rows = around((1 - Math.asinh(Math.tan(lat)) / Math.PI) / 2, height).filter((row) => row >= 0 && row < count);
  return around((1 + lng / Math.PI) / 2, width).flatMap((column) =>
    rows.map((row) => {
      const [from, ...ends] = [corner(column, row), corner(column + 1, row), corner(column, row + 1)];
      const href = DATA.tiles.url
        .replace("{z}", zoom)
        .replace("{x}", (column + count) % count)
        .replace("{y}", row);
      return {
        href,
        transform: `matrix(${[...ends.flatMap((end) => end.map((to, i) => (to - from[i]) / 256)), ...from]})`,
      };
    }),
  );
}
