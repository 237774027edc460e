using System.Globalization;

namespace Ashlar.Benchmarks;

/// <summary>Matrix Market files of 50 and 500 MB in the page cache, with their entries in a random order.</summary>
internal static class ReadSuite
{
    public static void Run(Report report)
    {
        string path = Path.Combine(Path.GetTempPath(), $"{Guid.NewGuid()}.mtx");
        try
        {
            foreach (int side in new[] { 40, 84 })
            {
                double expected = Write(path, side), memory = PeakOverMatrix(path);
                Way own = Report.Time("Ashlar", () => MatrixMarket.Read<double>(path), Triplets.Figure, expected);
                string name = $"mesh27-{new FileInfo(path).Length / 1_000_000}MB-f64";
                report.Add(
                    name,
                    own.Ms,
                    own.Error,
                    [.. Report.Python(expected, "read", path)],
                    new() { ["peak_memory"] = Math.Round(memory, 2) });
            }
        }
        finally
        {
            File.Delete(path);
        }
    }

    private static double Write(string path, int side)
    {
        var list = Triplets.Mesh27(side);
        using var file = new StreamWriter(path);
        file.Write($"%%MatrixMarket matrix coordinate real general\n{list.Size} {list.Size} {list.Values.Length}\n");
        for (int k = 0; k < list.Values.Length; k++)
        {
            file.Write($"{list.Rows[k] + 1} {list.Cols[k] + 1} {list.Values[k]}\n");
        }

        return list.Figure();
    }

    /// <summary>
    /// How far one read raises the process's resident memory, over the bytes of its result. It needs Linux.
    /// </summary>
    private static double PeakOverMatrix(string path)
    {
        static long Bytes(string key) =>
            1024 * long.Parse(
                File.ReadLines("/proc/self/status").First(
                    line => line.StartsWith(key, StringComparison.Ordinal))[key.Length..^2],
                CultureInfo.InvariantCulture);

        GC.Collect(GC.MaxGeneration, GCCollectionMode.Aggressive, blocking: true, compacting: true);
        // This resets the peak.
        File.WriteAllText("/proc/self/clear_refs", "5");
        long before = Bytes("VmRSS:");
        using CsrMatrix<double> a = MatrixMarket.Read<double>(path);
        return (double)(Bytes("VmHWM:") - before) / (
            a.RowOffsets.SizeInBytes + a.ColIndices.SizeInBytes + a.Values.SizeInBytes);
    }
}
