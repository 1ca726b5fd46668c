// Upload an MR series to mr2ct, wait, and download the synthetic CT and its outline.
// C# 5 and the .NET Framework's own libraries, as Eclipse scripts have. Set MR2CT_URL, MR2CT_API_KEY and MR2CT_MODEL.
//
//   mcs -r:System.IO.Compression -r:System.IO.Compression.FileSystem -r:System.Runtime.Serialization Eclipse.cs
//   mono Eclipse.exe MR_FOLDER OUTPUT_FOLDER
//
// Run it again once a person has approved the CT: it finds its job. A job's ID can stand in for MR_FOLDER.
// With ESAPI defined, it is a binary plug-in for Eclipse instead. That part is untested.

using System;
using System.IO;
using System.IO.Compression;
using System.Linq;
using System.Net;
using System.Runtime.Serialization;
using System.Runtime.Serialization.Json;
using System.Security.Cryptography;
using System.Text.RegularExpressions;
using System.Threading;

namespace Mr2ct
{
    [DataContract]
    public class Job
    {
        [DataMember(Name = "id")] public string Id;
        [DataMember(Name = "state")] public string State;
        [DataMember(Name = "verdict")] public string Verdict;
        [DataMember(Name = "reasons")] public string Reasons;
        [DataMember(Name = "error")] public string Error;
        [DataMember(Name = "hold")] public string Hold;
        [DataMember(Name = "rejected_by")] public string RejectedBy;
        [DataMember(Name = "cleared")] public bool Cleared;
        [DataMember(Name = "patient_id")] public string PatientId;
        [DataMember(Name = "series_uid")] public string SeriesUid;
        [DataMember(Name = "ct_sha256")] public string CtSha256;
    }

    /// <summary>There is no CT to plan on. The message says why.</summary>
    public class StopException : Exception
    {
        public StopException(string message) : base(message) { }
    }

    public static class Client
    {
        const int Tries = 5;
        static readonly string Url = Setting("MR2CT_URL", "http://127.0.0.1:8000").TrimEnd('/');
        static readonly string Key = Setting("MR2CT_API_KEY", "");
        static readonly string Model = Setting("MR2CT_MODEL", "");

        public static string Setting(string name, string otherwise)
        {
            return Environment.GetEnvironmentVariable(name) ?? otherwise;
        }

        /// <summary>Stops unless the verdict is pass, or a person has approved the CT.</summary>
        public static Job Convert(string mrFolderOrJobId, string outputFolder, string expectedPatientId = null)
        {
            if (Directory.Exists(outputFolder) && Directory.EnumerateFileSystemEntries(outputFolder).Any())
                throw new StopException("The output folder is not empty. Name a new one, so that two CTs cannot mix.");
            bool isJobId = Regex.IsMatch(mrFolderOrJobId, "^[0-9a-f]{32}$") && !Directory.Exists(mrFolderOrJobId);
            string id = isJobId ? mrFolderOrJobId : Submit(mrFolderOrJobId);
            Job job;
            do job = Parse(Call("/v1/jobs/" + id + "?wait=30"));
            while (job.State == "queued" || job.State == "running");

            if (!job.Cleared)
                throw new StopException(string.Format(
                    "No CT to plan on: {0}.\n{1}\nSee {2}/#{3}", job.Verdict ?? job.State,
                    (job.RejectedBy != null ? job.Error : job.Hold)
                        ?? job.Reasons ?? job.Error ?? "The job was erased or superseded.", Url, id));
            if (expectedPatientId != null && job.PatientId != expectedPatientId)
                throw new StopException("The CT's patient ID is not that of the open patient.");
            Download(job, outputFolder);
            return job;
        }

        /// <summary>Returns the ID of the MR's job, new or earlier. Files are numbered, since their names may be the patient's.</summary>
        static string Submit(string mrFolder)
        {
            if (Model == "") throw new StopException("Name the model in MR2CT_MODEL, such as brain-t1.");
            if (!Directory.Exists(mrFolder)) throw new StopException("The MR's folder is missing.");
            var packed = new MemoryStream();
            using (var archive = new ZipArchive(packed, ZipArchiveMode.Create, true))
            {
                int number = 0;
                foreach (string path in Directory.GetFiles(mrFolder, "*", SearchOption.AllDirectories))
                {
                    if (Path.GetFileName(path).StartsWith("._")) continue;
                    string suffix = Regex.IsMatch(path, @"\.(dcm|ima)$", RegexOptions.IgnoreCase) ? ".dcm" : "";
                    archive.CreateEntryFromFile(path, (number++).ToString("D6") + suffix, CompressionLevel.Fastest);
                }
            }
            string address = "/v1/jobs?reuse=true&model=" + Uri.EscapeDataString(Model);
            return Parse(Call(address, packed.ToArray())).Id;
        }

        /// <summary>Nothing is written until all has arrived and the CT's hash is right.</summary>
        static void Download(Job job, string outputFolder)
        {
            byte[] ct = Call("/v1/jobs/" + job.Id + "/ct.zip");
            using (var sha256 = SHA256.Create())
                if (string.Concat(sha256.ComputeHash(ct).Select(part => part.ToString("x2"))) != job.CtSha256)
                    throw new StopException("The CT was damaged on its way. Download it again.");
            byte[] outline = Call("/v1/jobs/" + job.Id + "/rtstruct.dcm");
            using (var archive = new ZipArchive(new MemoryStream(ct)))
                archive.ExtractToDirectory(outputFolder);
            File.WriteAllBytes(Path.Combine(outputFolder, "rtstruct.dcm"), outline);
        }

        /// <summary>Outlasts a restart of the service. An upload that is repeated still makes one job.</summary>
        static byte[] Call(string path, byte[] body = null)
        {
            string once = Guid.NewGuid().ToString("N"), cause = null;
            for (int attempt = 0; attempt < Tries; attempt++)
            {
                Thread.Sleep(((1 << attempt) - 1) * 1000);
                // Images stay off the hospital's web proxy.
                using (var web = new WebClient { Proxy = null })
                {
                    web.Headers["Authorization"] = "Bearer " + Key;
                    web.Headers["Content-Type"] = "application/zip";
                    web.Headers["Idempotency-Key"] = once;
                    try
                    {
                        return body == null ? web.DownloadData(Url + path) : web.UploadData(Url + path, body);
                    }
                    catch (WebException error)
                    {
                        var response = error.Response as HttpWebResponse;
                        cause = "mr2ct cannot be reached at " + Url + ": " + error.Message;
                        if (response == null) continue;
                        int status = (int)response.StatusCode;
                        using (var reader = new StreamReader(response.GetResponseStream()))
                            cause = "mr2ct answered " + status + ": " + reader.ReadToEnd();
                        if (!new[] { 429, 502, 503, 504 }.Contains(status)) break;
                    }
                }
            }
            throw new StopException(cause);
        }

        static Job Parse(byte[] json)
        {
            return (Job)new DataContractJsonSerializer(typeof(Job)).ReadObject(new MemoryStream(json));
        }

        public static int Main(string[] arguments)
        {
            try
            {
                if (arguments.Length != 2) throw new StopException("Give the MR's folder or a job's ID, then the output folder.");
                Console.WriteLine(Convert(arguments[0], arguments[1]).SeriesUid);
                return 0;
            }
            catch (StopException reason)
            {
                Console.Error.WriteLine(reason.Message);
                return 1;
            }
        }
    }
}

#if ESAPI
namespace VMS.TPS
{
    // ESAPI neither exports nor imports DICOM. Point a file export filter at MR2CT_EXCHANGE\mr, and import from the
    // folder that the message names.
    public class Script
    {
        public void Execute(VMS.TPS.Common.Model.API.ScriptContext context)
        {
            string exchange = Mr2ct.Client.Setting("MR2CT_EXCHANGE", @"C:\mr2ct");
            string output = Path.Combine(exchange, "ct-" + DateTime.Now.ToString("yyyyMMdd-HHmmss"));
            try
            {
                Mr2ct.Client.Convert(Path.Combine(exchange, "mr"), output, context.Patient.Id);
                System.Windows.MessageBox.Show("The synthetic CT passed or was approved. Import it from " + output);
            }
            catch (Mr2ct.StopException reason)
            {
                System.Windows.MessageBox.Show(reason.Message, "mr2ct");
            }
        }
    }
}
#endif
