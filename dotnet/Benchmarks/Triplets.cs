using System.Runtime.InteropServices;

namespace Ashlar.Benchmarks;

/// <summary>The entries of a square matrix, as lists.</summary>
internal sealed record Triplets(int Size, int[] Rows, int[] Cols, double[] Values)
{
    /// <summary>The 27-point stencil on a cube, with random positive values, in a random order.</summary>
    public static Triplets Mesh27(int side)
    {
        List<(int Row, int Col)> places = [];
        IEnumerable<int> Near(int at) => Enumerable.Range(at - 1, 3).Where(other => other >= 0 && other < side);
        for (int row = 0; row < side * side * side; row++)
        {
            places.AddRange(from z in Near(row / side / side) from y in Near(row / side % side) from x in Near(row % side) select (row, (((z * side) + y) * side) + x));
        }

        var random = new Random(1);
        random.Shuffle(CollectionsMarshal.AsSpan(places));
        return new(side * side * side, [.. places.Select(place => place.Row)], [.. places.Select(place => place.Col)], [.. places.Select(_ => random.NextDouble())]);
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
    public double Figure() => Enumerable.Range(0, Values.Length).Sum(k => (1 + (Rows[k] % 5)) * Values[k] * (1 + (Cols[k] % 7)));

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
}
