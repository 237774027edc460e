using CSparse.Storage;
using MathNet.Numerics.LinearAlgebra;

namespace Ashlar.Benchmarks;

/// <summary>Shuffled triplets to a compressed matrix: 5 million, and a tenth and ten times as many.</summary>
internal static class AssemblySuite
{
    public static void Run(Report report)
    {
        foreach (int side in new[] { 27, 58, 124 })
        {
            var list = Triplets.Mesh27(side);
            int size = list.Size;
            int count = list.Values.Length;
            double expected = list.Figure();
            Way own = Report.Time("Ashlar", list.ToCsr, Triplets.Figure, expected);
            Way mathNet = Report.Time(
                "mathnet",
                () =>
                    Matrix<double>.Build.SparseFromCoordinateFormat(
                        size, size, count, list.Rows, list.Cols, list.Values),
                a => Triplets.Figure(size, x => (a * Vector<double>.Build.Dense(x)).ToArray()),
                expected);
            Way csparse = Report.Time("csparse", () => ToCSparse(list), Figure, expected);
            report.Add(
                $"mesh27-{count}-f64", own.Ms, own.Error, [mathNet, csparse, .. list.InPython("assemble", expected)]);
        }
    }

    public static CompressedColumnStorage<double> ToCSparse(Triplets list) =>
        CSparse.Double.SparseMatrix.OfIndexed(
            new CoordinateStorage<double>(list.Size, list.Size, list.Values.Length, list.Rows, list.Cols, list.Values));

    public static double Figure(CompressedColumnStorage<double> a) => Triplets.Figure(a.ColumnCount, x =>
    {
        double[] y = new double[a.RowCount];
        a.Multiply(x, y);
        return y;
    });
}
