using System.Diagnostics;
using System.Text.Json.Nodes;

namespace Ashlar.Benchmarks;

/// <summary>One way that a peer's user has, and its result's relative error.</summary>
internal sealed record Way(string Name, double Ms, double Error);

/// <summary>Results, as text and as lines of JSON.</summary>
internal sealed class Report(string suite, string? json)
{
    private const int Samples = 5;

    public static double MillisecondsSince(long start) =>
        (Stopwatch.GetTimestamp() - start) * 1e3 / Stopwatch.Frequency;

    public static double Median(List<double> samples) => samples.Order().ElementAt(samples.Count / 2);

    /// <summary>Times a call after a warm-up, and judges its result, untimed, against the expected figure.</summary>
    public static Way Time<T>(string name, Func<T> call, Func<T, double> figure, double expected)
    {
        List<double> samples = [];
        double error = 0;
        for (int sample = -1; sample < Samples; sample++)
        {
            GC.Collect();
            long start = Stopwatch.GetTimestamp();
            T result = call();
            samples.Add(MillisecondsSince(start));
            error = sample < 0 ? Math.Abs((figure(result) / expected) - 1) : error;
            (result as IDisposable)?.Dispose();
        }

        return new(name, Median(samples[1..]), error);
    }

    /// <summary>
    /// Runs a task of peers.py, which times it in the same way. It gives nothing if there is no Python.
    /// </summary>
    public static IEnumerable<Way> Python(double expected, params string[] arguments)
    {
        if (Environment.GetEnvironmentVariable("ASHLAR_PYTHON") is not { } python)
        {
            Console.WriteLine("Python's libraries are left out: ASHLAR_PYTHON is not set.");
            return [];
        }

        string script = Path.Combine(AppContext.BaseDirectory, "peers.py");
        var start = new ProcessStartInfo(python, [script, .. arguments]) { RedirectStandardOutput = true };
        using Process process = Process.Start(start)!;
        string[] lines = process.StandardOutput.ReadToEnd().Split('\n', StringSplitOptions.RemoveEmptyEntries);
        process.WaitForExit();
        return process.ExitCode != 0
            ? throw new InvalidOperationException("peers.py failed.")
            : lines.Select(line => JsonNode.Parse(line)!).Select(
                way => new Way((string)way[0]!, (double)way[1]!, Math.Abs(((double)way[2]! / expected) - 1)));
    }

    public void Add(
        string name, double ms, double error, List<Way> ways, JsonObject? line = null, double largestError = 1e-9)
    {
        if (ways.Append(new("Ashlar", ms, error)).FirstOrDefault(way => !(way.Error < largestError)) is { } wrong)
        {
            throw new InvalidOperationException(
                $"{wrong.Name} gave a wrong result for {name}: its error is {wrong.Error:0e0}");
        }

        line ??= [];
        Console.Write($"{name,-28} {ms,10:G5} ms{string.Concat(line.Select(extra => $"  {extra.Key} {extra.Value}"))}");
        (line["suite"], line["case"], line["device"], line["ms"], line["error"]) =
            (suite, name, CudaDevice.GetCurrent().Name, ms, error);
        if (ways.MinBy(way => way.Ms) is { } best)
        {
            Console.Write($"  {best.Ms / ms:F2}x{string.Concat(ways.Select(way => $"  {way.Name} {way.Ms:G5}"))}");
            (line["peer"], line["peer_ms"]) = (best.Name, best.Ms);
            line["ways"] = new JsonObject(ways.Select(way => KeyValuePair.Create(way.Name, (JsonNode?)way.Ms)));
        }

        Console.WriteLine();
        if (json is not null)
        {
            File.AppendAllLines(json, [line.ToJsonString()]);
        }
    }
}
