using NVMathNet.Sparse;

namespace Ashlar.Modes;

/// <summary>
/// A steel strip, 1 m long and 20 mm deep, of square bilinear elements in plane stress. Its left end is clamped.
/// </summary>
internal static class Cantilever
{
    public const int Along = 600, Across = 12;

    private const double Length = 1, Side = Length / Along, Young = 210e9, Poisson = 0.3, Density = 7850;

    /// <summary>An entry of an element's matrix, between two of its corners and an axis at each.</summary>
    public delegate double Entry(int corner, int axis, int otherCorner, int otherAxis);

    public static int[] ClampedUnknowns => [.. Enumerable.Range(0, 2 * (Across + 1))];

    /// <summary>The first of the two unknowns of the node at a place in the grid.</summary>
    public static int FirstUnknown(int x, int y) => 2 * ((x * (Across + 1)) + y);

    public static CsrMatrix<double> Assemble(Entry entry)
    {
        var local = (
            from corner in Enumerable.Range(0, 4)
            from other in Enumerable.Range(0, 4)
            from axis in Enumerable.Range(0, 2)
            from otherAxis in Enumerable.Range(0, 2)
            select (
                Row: FirstUnknown(corner & 1, corner >> 1) + axis,
                Column: FirstUnknown(other & 1, other >> 1) + otherAxis,
                Value: entry(corner, axis, other, otherAxis))).ToArray();
        var triplets = (
            from x in Enumerable.Range(0, Along)
            from y in Enumerable.Range(0, Across)
            from part in local
            select (Row: FirstUnknown(x, y) + part.Row, Column: FirstUnknown(x, y) + part.Column, part.Value))
            .ToArray();
        int unknowns = FirstUnknown(Along + 1, 0);
        return SparseMatrix.FromTriplets<double>(
            unknowns,
            unknowns,
            [.. triplets.Select(triplet => triplet.Row)],
            [.. triplets.Select(triplet => triplet.Column)],
            [.. triplets.Select(triplet => triplet.Value)]);
    }

    public static double Stiffness(int corner, int axis, int otherCorner, int otherAxis)
    {
        const double Lambda = Young * Poisson / (1 - (Poisson * Poisson)), Mu = Young / (2 * (1 + Poisson));

        // The integral of one corner's slope along an axis, times the other's along another.
        double Slopes(int first, int second) => Sign(corner, first) * Sign(otherCorner, second)
            * (first == second ? Overlap(corner, otherCorner, 1 - first) : 0.25);
        double shear = Slopes(otherAxis, axis) + (axis == otherAxis ? Slopes(0, 0) + Slopes(1, 1) : 0);
        return (Lambda * Slopes(axis, otherAxis)) + (Mu * shear);
    }

    public static double Mass(int corner, int axis, int otherCorner, int otherAxis) => axis == otherAxis
        ? Density * Side * Side * Overlap(corner, otherCorner, 0) * Overlap(corner, otherCorner, 1)
        : 0;

    /// <summary>That of a slender beam, in hertz, for a root of its characteristic equation.</summary>
    public static double TheoreticalFrequency(double root)
    {
        double radiusOfGyration = Across * Side / Math.Sqrt(12);
        return root * root / (2 * Math.PI * Length * Length) * radiusOfGyration * Math.Sqrt(Young / Density);
    }

    private static int Sign(int corner, int axis) => (2 * ((corner >> axis) & 1)) - 1;

    /// <summary>The integral of the product of two corners' hat functions along one axis.</summary>
    private static double Overlap(int corner, int other, int axis) =>
        Sign(corner, axis) == Sign(other, axis) ? 1.0 / 3 : 1.0 / 6;
}
