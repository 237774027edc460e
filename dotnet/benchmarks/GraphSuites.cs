using CSparse.Storage;

namespace Ashlar.Benchmarks;

/// <summary>The product of two sparse matrices, and the count of triangles.</summary>
internal static class GraphSuites
{
    public static void SpGemm(Report report)
    {
        (string, Triplets)[] cases =
        [
            ("mesh27", Triplets.Mesh27(40)),
            ("uniform", Triplets.Uniform(1 << 17, 8)),
            ("lower-rmat14", Triplets.LowerRmat(14)),
        ];
        foreach ((string name, Triplets list) in cases)
        {
            using CsrMatrix<double> a = list.ToCsr();
            CompressedColumnStorage<double> columns = AssemblySuite.ToCSparse(list);
            double expected = Triplets.Figure(list.Size, x => list.Times(list.Times(x)));
            Way own = Report.Time("Ashlar", () => SparseLinearAlgebra.SpGemm(a, a), Triplets.Figure, expected);
            Way serial = Report.Time("csparse", () => columns.Multiply(columns), AssemblySuite.Figure, expected);
            Way parallel = Report.Time(
                "csparse-parallel", () => columns.ParallelMultiply(columns), AssemblySuite.Figure, expected);
            report.Add($"{name}-f64", own.Ms, own.Error, [serial, parallel, .. list.InPython("square", expected)]);
        }
    }

    /// <summary>Ashlar's time runs from lists of edges; a peer's graph is built beforehand.</summary>
    public static void Triangles(Report report)
    {
        foreach (int scale in new[] { 16, 18 })
        {
            var list = Triplets.LowerRmat(scale);
            long[] sources = [.. list.Rows.Select(row => (long)row)];
            long[] targets = [.. list.Cols.Select(column => (long)column)];
            using TriangleCounter counter = TriangleCounter.Create();
            using TriangleCounter other = TriangleCounter.Create(TriangleAlgorithm.MaskedSpGemm);
            other.SetEdges(sources, targets);
            double expected = other.Count();
            long SetUpAndCount()
            {
                counter.SetEdges(sources, targets);
                return counter.Count();
            }

            Way own = Report.Time("Ashlar", SetUpAndCount, count => count, expected);
            Way alone = Report.Time("Ashlar", counter.Count, count => count, expected);
            report.Add(
                $"rmat{scale}",
                own.Ms,
                own.Error + alone.Error,
                list.InPython("triangles", expected),
                new() { ["count_ms"] = Math.Round(alone.Ms, 2) });
        }
    }
}
