using System.Xml.Linq;

namespace Ashlar.Modes;

/// <summary>Draws each mode as the strip's outline, bent, over the strip at rest.</summary>
internal static class Drawing
{
    private const int Left = 150, RowHeight = 110, Amplitude = 40, Step = 10;

    private static readonly XNamespace s_svg = "http://www.w3.org/2000/svg";

    public static XElement Of(double[][] shapes, double[] frequencies)
    {
        int width = Left + Cantilever.Along + 30, height = RowHeight * shapes.Length;
        XElement picture = Element("svg", ("viewBox", $"0 0 {width} {height}"), ("font-family", "sans-serif"));
        picture.Add(new XElement(s_svg + "title", "The first modes of a cantilever"));
        picture.Add(Element("rect", ("width", width), ("height", height), ("fill", "white")));
        for (int mode = 0; mode < shapes.Length; mode++)
        {
            int middle = (mode * RowHeight) + (RowHeight / 2);
            double tip = shapes[mode][Cantilever.FirstUnknown(Cantilever.Along, 0) + 1];
            XElement label = Element("text", ("x", 10), ("y", middle + 5), ("font-size", 14));
            label.Add($"Mode {mode + 1}: {frequencies[mode]:F1} Hz");
            picture.Add(
                label,
                Element("polygon", ("points", Outline(shapes[mode], 0, middle)), ("fill", "#e3e6ea")),
                Element("polygon", ("points", Outline(shapes[mode], Amplitude / tip, middle)), ("fill", "#1f6fb2")),
                Element("rect", ("x", Left - 6), ("y", middle - 25), ("width", 6), ("height", 50), ("fill", "#444")));
        }

        return picture;
    }

    /// <summary>Along the lower edge and back along the upper, with one pixel for each element.</summary>
    private static string Outline(double[] shape, double scale, int middle)
    {
        string Point(int x, int y)
        {
            int unknown = Cantilever.FirstUnknown(x, y);
            double up = y - (Cantilever.Across / 2) + (scale * shape[unknown + 1]);
            return $"{Left + x + (scale * shape[unknown]):F1},{middle - up:F1}";
        }

        IEnumerable<int> places = Enumerable.Range(0, (Cantilever.Along / Step) + 1).Select(step => step * Step);
        IEnumerable<string> lower = places.Select(x => Point(x, 0));
        IEnumerable<string> upper = places.Reverse().Select(x => Point(x, Cantilever.Across));
        return string.Join(' ', lower.Concat(upper));
    }

    private static XElement Element(string name, params (string Name, object Value)[] attributes) =>
        new(s_svg + name, attributes.Select(attribute => new XAttribute(attribute.Name, attribute.Value)));
}
