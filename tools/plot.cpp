// The dimer curve as an SVG picture.
#include <algorithm>
#include <cmath>

#include "tools/curve.h"

namespace dptab::tools {
namespace {

// In pixels.
constexpr double kWidth = 720, kHeight = 440, kLeft = 70, kRight = 700, kTop = 40, kBottom = 390;

std::string escaped(const std::string& text) {
  std::string safe;
  for (char c : text) {
    safe += c == '&'   ? "&amp;"
            : c == '<' ? "&lt;"
            : c == '>' ? "&gt;"
                       : std::string(1, c < ' ' || c > '~' ? '?' : c);
  }
  return safe;
}

struct Axis {
  double low;
  double high;
  double first_pixel;
  double last_pixel;

  double pixel(double value) const {
    return first_pixel + (value - low) / (high - low) * (last_pixel - first_pixel);
  }
};

// Energies span many decades, so their axis is linear near 0 and logarithmic beyond about 1 eV.
double squeezed(double energy) { return std::asinh(energy); }

// Multiples of 1, 2 or 5 times a power of ten.
std::vector<double> even_ticks(double low, double high) {
  const double decade = std::pow(10, std::floor(std::log10((high - low) / 4)));
  const double decades = (high - low) / decade, step = decade * (decades > 20 ? 5 : decades > 10 ? 2 : 1);
  std::vector<double> ticks;
  for (int i = 0; i < 12; ++i) {
    const double tick = (std::ceil(low / step) + i) * step + 0.0;
    if (tick <= high) ticks.push_back(tick);
  }
  return ticks;
}

std::vector<double> energy_ticks(double low, double high) {
  const double largest = std::max(-low, high);
  if (largest < 10 || low > high / 10 || high < low / 10) return even_ticks(low, high);
  std::vector<double> ticks = {0};
  for (int power = 0; power <= 2 * std::log10(largest); ++power) {
    const double size = std::pow(10, power >> 1) * (power % 2 == 0 ? 1 : 3);
    ticks.insert(ticks.end(), {size, -size});
  }
  std::erase_if(ticks, [&](double tick) { return tick < low || tick > high; });
  return ticks;
}

std::string line(double x1, double y1, double x2, double y2) {
  return concat("<path d='M", x1, ' ', y1, 'L', x2, ' ', y2, "' stroke='#ddd'/>\n");
}

std::string label(double x, double y, const char* anchor, const std::string& text) {
  return concat("<text x='", x, "' y='", y, "' text-anchor='", anchor, "'>", escaped(text), "</text>\n");
}

}  // namespace

std::string as_svg(const Curve& curve) {
  const auto [lowest, highest] =
      std::minmax_element(curve.points.begin(), curve.points.end(),
                          [](const auto& a, const auto& b) { return a.energy < b.energy; });
  const double low = lowest->energy - 0.05, high = highest->energy + 0.05;
  const Axis x = {curve.points.front().distance, curve.points.back().distance, kLeft, kRight};
  const Axis y = {squeezed(low), squeezed(high), kBottom - 5, kTop + 5};

  std::string svg =
      concat("<svg xmlns='http://www.w3.org/2000/svg' width='", kWidth, "' height='", kHeight,
             "' font-family='sans-serif' font-size='12'>\n<rect width='100%' height='100%' fill='white'/>\n");
  if (curve.training_distance > x.low) {
    svg += concat("<path d='M", kLeft, ' ', kTop, 'H', x.pixel(std::min(curve.training_distance, x.high)),
                  'V', kBottom, 'H', kLeft, "' fill='#fdf0e0'/>\n");
    svg += label(kRight, kHeight - 12, "end", "shaded: closer than in training");
  }
  for (double tick : even_ticks(x.low, x.high)) {
    svg += line(x.pixel(tick), kTop, x.pixel(tick), kBottom) +
           label(x.pixel(tick), kBottom + 16, "middle", concat(tick));
  }
  for (double tick : energy_ticks(low, high)) {
    const double pixel = y.pixel(squeezed(tick));
    svg += line(kLeft, pixel, kRight, pixel) + label(kLeft - 6, pixel + 4, "end", concat(tick));
  }
  svg += label(kLeft, kTop - 16, "start", summary(curve));
  svg += label((kLeft + kRight) / 2, kHeight - 12, "middle", "distance (A)");
  svg += "<g transform='rotate(-90)'>" +
         label(-(kTop + kBottom) / 2, 18, "middle", "energy (eV, asinh scale)") + "</g>\n";

  svg += "<polyline fill='none' stroke='#1f5fa8' stroke-width='2' points='";
  for (const CurvePoint& point : curve.points)
    svg += concat(x.pixel(point.distance), ',', y.pixel(squeezed(point.energy)), ' ');
  svg += "'/>\n";
  if (curve.hole) {
    svg += concat("<circle cx='", x.pixel(curve.hole->distance), "' cy='",
                  y.pixel(squeezed(curve.hole->energy)), "' r='5' fill='#c0392b'/>\n");
  }
  return svg + "</svg>\n";
}

}  // namespace dptab::tools
