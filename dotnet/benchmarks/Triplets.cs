using System.Runtime.InteropServices;

namespace Ashlar.Benchmarks;

/// <summary>The entries of a square matrix, as lists in a random order, with random positive values.</summary>
internal sealed record Triplets(int Size, int[] Rows, int[] Cols, double[] Values)
{
    /// <summary>The 27-point stencil on a cube.</summary>
    public static Triplets Mesh27(int side)
    {
        List<(int Row, int Col)> places = [];
        IEnumerable<int> Near(int at) => Enumerable.Range(at - 1, 3).Where(other => other >= 0 && other < side);
        for (int row = 0; row < side * side * side; row++)
        {
            places.AddRange(
                from z in Near(row / side / side)
                from y in Near(row / side % side)
                from x in Near(row % side)
                select (row, (((z * side) + y) * side) + x));
        }

        return At(side * side * side, places);
    }

    /// <summary>Rows of so many random columns.</summary>
    public static Triplets Uniform(int size, int perRow)
    {
        var random = new Random(2);
        return At(
            size,
            [.. Enumerable.Range(0, size * perRow).Select(entry => (entry / perRow, random.Next(size))).Distinct()]);
    }

    /// <summary>The strict lower triangle of Graph500's R-MAT, with shuffled ids.</summary>
    public static Triplets LowerRmat(int scale)
    {
        var random = new Random(3);
        int[] ids = [.. Enumerable.Range(0, 1 << scale)];
        random.Shuffle(ids);
        (int Row, int Col) Edge(int _)
        {
            int from = 0;
            int to = 0;
            for (int level = 0; level < scale; level++)
            {
                int quadrant = random.NextDouble() switch { < 0.57 => 0, < 0.76 => 1, < 0.95 => 2, _ => 3 };
                from = (2 * from) + (quadrant / 2);
                to = (2 * to) + (quadrant % 2);
            }

            return (Math.Max(ids[from], ids[to]), Math.Min(ids[from], ids[to]));
        }

        return At(
            ids.Length,
            [.. Enumerable.Range(0, 16 << scale).Select(Edge).Where(edge => edge.Row != edge.Col).Distinct()]);
    }

    /// <summary>The same figure as <see cref="Figure()"/> for any matrix, from its product with a vector.</summary>
    public static double Figure(int size, Func<double[], double[]> multiply) =>
        multiply([.. Enumerable.Range(0, size).Select(j => 1.0 + (j % 7))]).Select((y, i) => y * (1 + (i % 5))).Sum();

    public static double Figure(CsrMatrix<double> a) => Figure((int)a.Cols, input =>
    {
        using DeviceBuffer<double> x = DeviceBuffer.From<double>(input), y = new(a.Rows);
        SparseLinearAlgebra.SpMV(a, x, y);
        return y.ToArray();
    });

    /// <summary>A sum that depends on every value and its place. peers.py has the same.</summary>
    public double Figure() => Figure(Size, Times);

    public double[] Times(double[] x)
    {
        double[] y = new double[Size];
        for (int k = 0; k < Values.Length; k++)
        {
            y[Rows[k]] += Values[k] * x[Cols[k]];
        }

        return y;
    }

    public CsrMatrix<double> ToCsr() => SparseMatrix.FromTriplets<double>(Size, Size, Rows, Cols, Values);

    /// <summary>Runs a task of peers.py on these lists.</summary>
    public List<Way> InPython(string task, double expected)
    {
        string path = Path.GetTempFileName();
        try
        {
            using (FileStream file = File.OpenWrite(path))
            {
                file.Write(MemoryMarshal.AsBytes<double>(Values));
                file.Write(MemoryMarshal.AsBytes<int>(Rows));
                file.Write(MemoryMarshal.AsBytes<int>(Cols));
            }

            return [.. Report.Python(expected, task, path)];
        }
        finally
        {
            File.Delete(path);
        }
    }

    private static Triplets At(int size, List<(int Row, int Col)> places)
    {
        var random = new Random(1);
        random.Shuffle(CollectionsMarshal.AsSpan(places));
        return new(
            size,
            [.. places.Select(place => place.Row)],
            [.. places.Select(place => place.Col)],
            [.. places.Select(_ => random.NextDouble())]);
    }
}
